"""The controls, live progress, and the views of a solution."""

from browser import PageTest
from harness import SLOW_CONVERGING, FOREST, FOREST_VALUE, wait_until
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.support.select import Select

CORRIDOR = {"template": "gridworld", "parameters": {"map": ["S.#", "H.G"]}, "discount": 0.9}


class Solving(PageTest):
    def test_each_criterion_and_method_gives_the_apis_solution(self):
        self.paste(FOREST)
        model = {"P": FOREST["P"], "R": FOREST["R"]}
        for method in self.get_texts("#method")[0].split("\n")[1:]:
            self.choose("#method", method)
            self.assertIn(method.lower(), self.get_text("#facts"))
            self.assert_shown(self.get_column("#states", 2), FOREST_VALUE)
        self.choose("#criterion", "Finite horizon")
        finite = self.daemon.post("/v1/solve", model | {"horizon": 12}).json
        self.assert_shown(self.get_column("#states", 2), finite["value"])
        self.choose("#criterion", "Average")
        self.assert_shown(self.get_column("#states", 2), [3.24] * 3)
        self.choose("#criterion", "Total")
        self.assertIn("unbounded_value", self.get_text("#problem"))

    def test_the_slider_solves_again_and_abandons_the_request_before(self):
        self.start_paste(SLOW_CONVERGING)
        self.wait_for("#facts", "iteration")
        wait_until(lambda: self.daemon.get_metric("mdpd_workers_busy") == 1, "a busy worker")
        self.find("#discount-slider").send_keys(Keys.HOME)
        self.wait_for("#verdict", "Solved")
        self.assertEqual(self.find("#discount").get_property("value"), "0")
        self.wait_for("#call", '"discount": 0,')
        wait_until(lambda: self.daemon.get_metric("mdpd_workers_busy") == 0, "the solve to stop")

    def test_progress_is_plotted_live_on_a_log_scale_until_cancelled(self):
        self.start_paste(SLOW_CONVERGING)
        self.wait_for("#verdict", "Solving")
        self.wait_for("#convergence-key", "Error bound")
        first = self.get_chart_series("convergence")[0][-1]
        wait_until(
            lambda: self.get_chart_series("convergence")[0][-1]["y"] < first["y"], "a lower bound"
        )
        scale = self.run_script(
            "return Chart.getChart(arguments[0]).scales.y.type", self.find("#convergence canvas")
        )
        self.assertEqual(scale, "logarithmic")
        self.click("#cancel")
        self.assertEqual(self.get_text("#verdict"), "Cancelled")
        self.assertEqual(self.get_texts("#states"), [])
        wait_until(lambda: self.daemon.get_metric("mdpd_workers_busy") == 0, "the solve to stop")

    def test_the_slow_example_is_cancelled_for_a_faster_method(self):
        Select(self.find("#example")).select_by_visible_text("A slow solve to watch")
        self.wait_for("#call", "value_iteration")
        self.choose("#method", "Auto")
        self.assertIn("Solved", self.get_text("#verdict"))
        self.assertNotIn("value iteration", self.get_text("#facts"))

    def test_an_unfinished_solution_is_never_called_optimal(self):
        self.paste(SLOW_CONVERGING | {"max_iterations": 5})
        self.assertIn("Stopped early (iteration limit)", self.get_text("#verdict"))
        self.assertIn("not_converged", self.get_text("#problem"))
        self.assertEqual(self.get_text("#chart-title"), "Policy so far and value")
        self.assertEqual(self.get_texts("#compare-card, #state-card"), [])

    def test_a_selected_state_shows_each_q_and_its_gap(self):
        for objective in ("max", "min"):
            with self.subTest(objective):
                model = FOREST | {"objective": objective}
                q = self.daemon.post("/v1/solve", model | {"include": ["q"]}).json["q"][2]
                q.sort(reverse=objective == "max")
                self.paste(model)
                self.click("#states [name=state-2]")
                self.wait_until_idle()
                self.assertEqual(self.get_text("#state-title"), "Actions in state 2")
                self.assert_shown(self.get_column("#state-detail", 1), q)
                best, gap = self.get_column("#state-detail", 2)
                self.assertEqual(best, "best")
                self.assertAlmostEqual(float(gap), abs(q[0] - q[1]), delta=0.01)

    def test_the_heat_map_shows_each_period_and_state(self):
        request = FOREST | {"horizon": 3}
        response = self.daemon.post("/v1/solve", request).json
        self.paste(request)
        cells = self.run_script(
            """const { ctx, scales } = Chart.getChart(arguments[0]);
               const { width, height } = ctx.canvas;
               const image = new Uint32Array(ctx.getImageData(0, 0, width, height).data.buffer);
               const pixels = (axis) => [0, 1, 2].map((at) => axis.getPixelForValue(at) | 0);
               return pixels(scales.x).flatMap((x) =>
                 pixels(scales.y).map((y) => image[y * width + x]));""",
            self.find("#heat canvas"),
        )
        actions = sum(response["policy_by_period"], [])
        self.assertEqual([len({*one}) for one in (cells, actions, zip(cells, actions))], [2, 2, 2])
        ActionChains(self.browser).move_to_element(self.find("#heat canvas")).click().perform()
        self.wait_for(
            "#heat-cell", f"Period 1, state 1: action {response['policy_by_period'][1][1]}"
        )
        self.wait_for("#state-title", "state 1")

    def test_a_long_horizon_is_read_by_keyboard(self):
        self.paste({"template": "forest", "parameters": {"states": 300}, "horizon": 5})
        self.find("#horizon-slider").send_keys(Keys.END)
        self.wait_until_idle()
        self.assertIn("100 iterations", self.get_text("#facts"))
        self.find("#horizon").send_keys(Keys.END, "0", Keys.ENTER)
        self.wait_until_idle()
        request = {"template": "forest", "parameters": {"states": 300}, "horizon": 1000, "at": [1]}
        values = self.daemon.post("/v1/solve", request).json["value_by_period"]
        self.click("#heat-kind [value=value]")
        self.assertIn("Value: 0", self.get_text("#heat-key"))
        self.find("#heat").send_keys(Keys.LEFT, Keys.RIGHT, Keys.RIGHT, Keys.UP)
        self.assertIn("Period 2, state 1:", self.get_text("#heat-cell"))
        self.assert_shown(self.get_text("#heat-cell").split()[-1:], values[2])

    def test_a_season_has_a_reorder_rule_for_each_period(self):
        self.choose("#example", "A selling season")
        request = self.find("#json").get_property("value")
        summary = self.daemon.post("/v1/solve", request).json["summary"]
        rules = [summary[f"{name}_by_period"] for name in ("reorder_point", "order_up_to")]
        expected = [["–" if level is None else str(level) for level in rule] for rule in rules]
        self.assertEqual([row[1:] for row in self.get_rows("#summary-periods")], expected)

    def test_an_oversized_response_is_aborted(self):
        self.run_script(
            """const piece = new Uint8Array(1e6).fill(32);
               const source = { pull: (to) => to.enqueue(piece), cancel: () => (window.ended = 1) };
               window.fetch = async () => new Response(new ReadableStream(source));"""
        )
        self.choose("#criterion", "Finite horizon")
        self.assertIn("The response is over 300 MB", self.get_text("#problem"))
        self.assertTrue(self.run_script("return window.ended"))

    def test_the_map_has_an_arrow_for_each_action(self):
        self.run_script(
            """const rotate = CanvasRenderingContext2D.prototype.rotate;
               window.turns = [];
               CanvasRenderingContext2D.prototype.rotate = function (angle) {
                 if (this.canvas.closest("#map")) turns.push(Math.round((2 * angle) / Math.PI));
                 rotate.call(this, angle);
               };"""
        )
        policy = self.daemon.post("/v1/solve", CORRIDOR).json["policy"]
        self.paste(CORRIDOR)
        turns = self.run_script("return turns.slice(-3)")
        arrows = [("right", "down", "left", "up")[turn] for turn in turns]
        self.assertEqual(arrows, [action for action in policy if action])
        canvas = self.find("#map canvas")
        ActionChains(self.browser).move_to_element_with_offset(canvas, 0, 40).click().perform()
        self.wait_for("#state-title", "state “1,1”")

        self.paste(CORRIDOR | {"parameters": {"map": ["." * 299 + "G"]}, "discount": 0.999})
        self.assertEqual(self.run_script("return turns.slice(-9)"), [0] * 9, "arrows on a wide map")

    def test_a_million_states_make_a_small_page(self):
        self.choose("#example", "A million states")
        self.assertEqual(self.get_text("#page-range"), "1–10 of 1,000,000")
        self.assertLess(len(self.get_chart_series("value-chart")[0]), 1000)
        self.assertLess(len(self.get_chart_series("policy-chart")[0]), 1000)
        self.type("#find", "999999\n")
        self.assertEqual(self.get_column("#states", 0)[-1], "999999")
        self.wait_for("#state-detail", "best")
        self.assertEqual(self.get_column("#state-detail", 1)[0], self.get_column("#states", 2)[-1])
        self.click("#previous")
        self.assertEqual(self.get_text("#page-range"), "999,981–999,990 of 1,000,000")


class Comparing(PageTest):
    def compute_exact_loss(self, request, policy, field="value"):
        best = self.daemon.post("/v1/solve", request).json[field]
        mine = self.daemon.post("/v1/evaluate", request | {"policy": policy}).json[field]
        return [round(abs(a - b), 8) for a, b in zip(best, mine)]

    def test_an_edited_copy_shows_its_exact_loss_and_simulated_returns(self):
        self.paste(FOREST)
        self.edit_policy("1", "2", "1")
        loss = self.compute_exact_loss(FOREST, [0, 1, 1])
        self.assertEqual(self.get_column("#states", 3), ["0", "1", "1"])
        self.assert_shown(self.get_column("#states", 4), loss)
        self.assertIn("starting from state 2", self.get_text("#loss-verdict"))
        expected = (FOREST_VALUE[2], FOREST_VALUE[2] - loss[2])
        for (_, interval, exact), value in zip(self.get_rows("#returns"), expected, strict=True):
            mean, margin = map(float, interval.split(" ± "))
            self.assertAlmostEqual(float(exact), value, delta=0.05)
            self.assertAlmostEqual(mean, float(exact), delta=2 * margin)
            self.assertGreater(margin, 0)
        self.assertEqual(len(self.get_chart_series("returns-chart")[0]), 2)
        self.click("#edits button")
        self.assertEqual(self.get_texts("#comparison"), [])
        self.assertEqual(len(self.get_rows("#states")[0]), 3)

    def test_edits_follow_the_criterion(self):
        model = {"P": FOREST["P"], "R": FOREST["R"]}
        self.paste(FOREST)
        self.click("#state-detail button")
        self.wait_for("#loss-verdict", "loses up to")
        self.choose("#criterion", "Average")
        loss = self.compute_exact_loss(model | {"criterion": "average"}, [1, 0, 0], "gain")
        self.assert_shown(self.get_column("#states", 5), loss)

        self.choose("#criterion", "Finite horizon")
        finite = model | {"horizon": 12}
        by_period = self.daemon.post("/v1/solve", finite).json["policy_by_period"]
        loss = self.compute_exact_loss(finite, [[1, *period[1:]] for period in by_period])
        self.assert_shown(self.get_column("#states", 4), loss)
        self.assertIn("12 steps", self.get_text("#returns-verdict"))

    def test_a_costlier_policy_is_a_loss_when_minimising(self):
        request = FOREST | {"objective": "min"}
        self.paste(request)
        self.edit_policy("0", "2", "0")
        self.assert_shown(
            self.get_column("#states", 4), self.compute_exact_loss(request, [0, 0, 0])
        )

    def test_an_unavailable_action_is_rejected_with_its_location(self):
        self.choose("#example", "A small shop")
        self.edit_policy("4", "", "2")
        self.assertIn("state 4, action 2", self.get_text("#compare-problem .place"))

    def test_a_large_table_is_stored_to_be_compared(self):
        rows = (f"{i},{action},{i},1,{pay}" for i in range(2000) for action, pay in ("a2", "b1"))
        self.drop("large.csv", "state,action,next,probability,reward\n" + "\n".join(rows))
        self.edit_policy("3", "3", "b")
        self.assertEqual(self.get_column("#states", 4), ["0"] * 3 + ["20"] + ["0"] * 6)
        self.assertEqual(len(self.daemon.get("/v1/models").json["models"]), 1)
