"""Seeded random programs over the whole language, built from the templates of grammar.py."""

import ast
import copy
import random
import re
import textwrap
from dataclasses import dataclass
from typing import Any

from programs import grammar

MAX_STATES = 18
MAX_OUTCOMES = 24  # of one action, about
PLACEHOLDER = re.compile(r"\{\{|\}\}|\{(\w+)\}")


@dataclass(frozen=True)
class Variable:
    """Templates for a state variable or a decision {x}."""

    declaration: str
    count: int  # of its values
    atoms: dict[str, list[str]]  # the expressions that it provides, by kind
    value: str  # an expression that is one of its values
    first: str  # a constant that is one of its values


STATE_VARIABLES = [
    Variable("state(range(3))", 3, {"t": ["{x}"]}, "({x} + {i}) % 3", "0"),
    Variable("state(range(-1, size))", 4, {"t": ["{x}"]}, "clip({x} + {i}, -1, size - 1)", "-1"),
    Variable("state(range(6, 0, -2))", 3, {"t": ["{x}"]}, "2 + {i} % 3 * 2", "6"),
    Variable("state([5, -2, 0])", 3, {"i": ["{x}"]}, "[0, 5, -2][{i} % 3]", "5"),
    Variable("state([False, True])", 2, {"b": ["{x}"]}, "{b}", "False"),
    Variable(f"state({grammar.COLORS})", 3, {"s": ["{x}"]}, "{s}", "'red'"),
    Variable("state(linspace(0, 0.9, 4))", 4, {"r": ["{x}"]}, "{i} % 4 * 0.1 * 3", "0"),
    Variable(
        "[state(range(2)) for _ in range(2)]",
        4,
        {"t": ["{x}[0]", "{x}[-1]"], "l": ["({x} + [2])"]},
        "[e % 2 for e in {x}[1:] + [{x}[0] + {i}]]",
        "[0, 0]",
    ),
    Variable(
        "[state(range(j + 1)) for j in range(3)]",
        6,
        {"i": ["{x}[1]", "{x}[2]"], "l": ["{x}"]},
        "[e % (j + 1) for j, e in enumerate({l})]",
        "[0, 0, 0]",
    ),
    Variable(
        "[[state(range(2)) for _ in range(1)] for _ in range(2)]",
        4,
        {"t": ["{x}[0][0]", "{x}[1][0]"]},
        "[[{x}[1][0] % 2], [{i} % 2]]",
        "[[0], [0]]",
    ),
]
DECISIONS = [
    Variable("decision(range(2))", 2, {"i": ["{x}"]}, "{i} % 2", "0"),
    Variable("decision(range(1 + {i} % 3))", 3, {"t": ["{x}"]}, "0", "0"),
    Variable("decision(range(-({i} % 2), 2))", 3, {"i": ["{x}"]}, "int({b})", "1"),
    Variable("decision(range({i} % 2 * 2, -1, -2))", 2, {"i": ["{x}"]}, "0", "0"),
    Variable("decision([4, -1, 2])", 3, {"i": ["{x}"]}, "[4, -1, 2][{i} % 3]", "2"),
    Variable("decision([3, 4 + {i} % 2])", 2, {"i": ["{x}"]}, "3", "3"),
    Variable("decision([True, False])", 2, {"b": ["{x}"]}, "{b}", "False"),
    Variable(f"decision({grammar.COLORS})", 3, {"s": ["{x}"]}, "{s}", "'green'"),
    Variable("decision(linspace(0, 1, 3))", 3, {"r": ["{x}"]}, "{i} % 3 / 2", "0"),
    Variable(
        "[decision(range(2)) for _ in range(2)]",
        4,
        {"i": ["{x}[0]", "sum({x})"]},
        "[{i} % 2, 1]",
        "[0, 1]",
    ),
]


@dataclass
class RandomProgram:
    text: str
    parameters: dict[str, Any]
    horizon: int | None
    is_continuous: bool
    rule: dict[str, str]  # it may take an unavailable action


class ProgramGenerator:
    def __init__(self, seed: int) -> None:
        self.rng = rng = random.Random(seed)
        self.is_continuous = rng.random() < 0.2
        self.horizon = rng.randint(1, 3) if not self.is_continuous and rng.random() < 0.3 else None
        self.amount_functions = rng.choice([["cost"], ["reward"], ["reward", "cost"]])
        self.is_unsafe = rng.random() < 0.15
        self.expressions = copy.deepcopy(grammar.EXPRESSIONS)
        self.statements = dict(grammar.STATEMENTS)
        self.draws = dict(grammar.DRAWS)
        self.scope: dict[str, list[str]] = {kind: [] for kind in "ibrlstm"}
        self.outcome_budget = 1.0  # the factor by which draws may still multiply the outcomes
        self.repetitions = 1  # of the current statement, by the loops around it
        self.name_count = 0
        self.lines: list[str] = []

    def create_name(self, prefix: str) -> str:
        self.name_count += 1
        return f"{prefix}{self.name_count}"

    def get_variables(self, kind: str) -> list[str]:
        assignable_kind = {"i": "t", "l": "m"}.get(kind, "")
        return self.scope.get(kind, []) + self.scope.get(assignable_kind, [])

    def generate_expression(self, kind: str, depth: int) -> str:
        if depth > 0 and kind in self.expressions and self.rng.random() < 0.7:
            return f"({self.expand(self.rng.choice(self.expressions[kind]), depth=depth - 1)})"
        variables = self.get_variables(kind)
        if variables and self.rng.random() < 0.75:
            return self.rng.choice(variables)
        atom = self.rng.choice(grammar.ATOMS[kind])
        return f"({atom})" if atom.startswith("-") else atom

    def generate_draw(self) -> str:
        costs = {draw: count**self.repetitions for draw, count in self.draws.items()}
        affordable = [draw for draw, cost in costs.items() if cost <= self.outcome_budget]
        if not affordable:
            return self.generate_expression("i", 1)
        draw = self.rng.choice(affordable)
        self.outcome_budget /= costs[draw]
        return self.expand(draw, depth=1)

    def generate_block(self, loop_variable: str | None, depth: int) -> str:
        """Indented statements. The variables that they define are not used after them."""
        outer_scope, outer_repetitions = copy.deepcopy(self.scope), self.repetitions
        if loop_variable:
            self.scope["i"].append(loop_variable)
            self.repetitions *= 3
        statements = [self.generate_statement(depth) for _ in range(self.rng.randint(1, 2))]
        self.scope, self.repetitions = outer_scope, outer_repetitions
        return textwrap.indent("\n".join(statements), "    ").lstrip()

    def expand(self, template: str, name: str = "", depth: int = 2) -> str:
        """Replace the placeholders of `template`, with `name` for {x}."""
        variable = self.rng.choice(self.get_variables("i") or ["size"])

        def replace(match: re.Match) -> str:
            match kind := match[1]:
                case None:
                    return match[0][0]
                case "x" | "v":
                    return name if kind == "x" else variable
                case "t" | "m":
                    return self.rng.choice(self.scope[kind])
                case "d":
                    return self.generate_draw()
                case "amount":
                    return self.rng.choice(self.amount_functions)
                case "block" | "loop":
                    return self.generate_block(name if kind == "loop" else None, depth - 1)
            return self.generate_expression(kind, depth)

        return PLACEHOLDER.sub(replace, template)

    def generate_statement(self, depth: int = 2) -> str:
        may_draw = self.outcome_budget >= 2 and self.rng.random() < 0.4
        templates = grammar.DRAW_STATEMENTS if may_draw else self.statements
        unusable = [kind for kind in "tm" if not self.scope[kind]]
        unusable += ["block", "loop"] if depth == 0 else []
        template = self.rng.choice(
            [text for text in templates if not any(f"{{{kind}}}" in text for kind in unusable)]
        )
        name = self.create_name("local")
        statement = self.expand(template, name, depth)
        if kind := templates[template]:
            self.scope[kind].append(name)
        return statement

    def add_line(self, template: str, name: str = "") -> None:
        self.lines.append(self.expand(template, name))

    def add_statements(self, max_count: int) -> None:
        self.lines += [self.generate_statement() for _ in range(self.rng.randint(0, max_count))]

    def declare_variable(self, variable: Variable, prefix: str) -> str:
        name = self.create_name(prefix)
        self.add_line("{x} = " + variable.declaration, name)
        for kind, atoms in variable.atoms.items():
            self.scope[kind] += [self.expand(atom, name) for atom in atoms]
        return name

    def define_function(self, definition: str, call: str) -> str:
        """Return the template of a call. The body sees the variables defined so far."""
        name = self.create_name("function")
        self.scope["i"].append("a")
        self.add_line(definition, name)
        self.scope["i"].remove("a")
        return call.replace("{x}", name)

    def define_functions(self) -> None:
        for definition in self.rng.sample(list(grammar.FUNCTIONS), self.rng.randint(0, 2)):
            kind, call = grammar.FUNCTIONS[definition]
            self.expressions[kind] += [self.define_function(definition, call)] * 5
        if self.rng.random() < 0.4:
            call = self.define_function(*self.rng.choice(list(grammar.PROCEDURES.items())))
            self.statements |= {call + " " * copies: None for copies in range(5)}
        if self.rng.random() < 0.3:
            self.draws[self.define_function(grammar.DRAW_FUNCTION, "{x}({i})")] = 2

    def declare_states(self) -> dict[str, Variable]:
        states, state_count = {}, 1
        for variable in self.rng.choices(STATE_VARIABLES, k=self.rng.randint(1, 4)):
            if state_count * variable.count <= MAX_STATES:
                state_count *= variable.count
                states[self.declare_variable(variable, "state")] = variable
        return states

    def add_terminal_values(self) -> None:
        if self.rng.random() < 0.2:
            self.add_line("if {b} and {b}:\n    {amount}({r})\n    terminate()")
        if self.horizon and self.rng.random() < 0.7:
            self.add_line("terminal_{amount}({r})")

    def declare_decisions(self, decisions: list[Variable]) -> list[str]:
        names = []
        for variable in decisions:
            self.add_statements(2)
            names.append(self.declare_variable(variable, "decision"))
            if self.rng.random() < 0.3:
                exception = "False" if self.is_unsafe else f"{{x}} == {variable.first}"
                self.add_line(f"require({{b}} or {exception})", names[-1])
        return names

    def add_event(self) -> None:
        self.add_line("{amount}_rate({r})")
        if self.rng.random() < 0.5:
            self.add_line("if {b}:\n    {amount}_rate({i})\n    measure_rate('usage', {r})")
        self.add_line("event = next_event([0, 1, 4], [{i} % 3, {b} * 1.5, {p}])")
        self.scope["i"].append("event")
        self.outcome_budget /= 3

    def add_draws(self, has_decisions: bool) -> None:
        self.outcome_budget = MAX_OUTCOMES
        if self.is_continuous:
            self.add_event()
        if self.is_unsafe:
            self.draws |= grammar.UNSAFE_DRAWS
            for kind, templates in grammar.UNSAFE_EXPRESSIONS.items():
                self.expressions[kind] += templates * 2
        self.add_statements(6)
        if has_decisions and self.rng.random() < 0.2:
            self.add_line("if {b}:\n    terminate()")
        self.add_statements(2)
        self.add_line("{amount}({r} + {i})")

    def assign_next_state(self, states: dict[str, Variable]) -> None:
        names = [name for name in states if not self.is_unsafe or self.rng.random() < 0.8]
        values = [self.expand(states[name].value, name) for name in names]
        if names and self.rng.random() < 0.5:
            self.lines.append(f"{', '.join(names)} = {', '.join(values)}")
        else:
            self.lines += [f"{name} = {value}" for name, value in zip(names, values)]

    def generate_program(self) -> RandomProgram:
        rng = self.rng
        self.lines += ['"""A random program."""', grammar.PARAMETERS]
        states = self.declare_states()
        name, variable = rng.choice(list(states.items()))
        condition = self.expand(f"{{b}} or {name} == {variable.first}")
        has_condition = rng.random() < 0.3
        self.lines += [f"require({condition})  # excludes states"] * has_condition
        self.add_terminal_values()
        if self.horizon and rng.random() < 0.6:
            self.scope["i"] += ["period", "(horizon - period)"]
        decisions = rng.choices(DECISIONS, k=rng.choice([0, 1, 1, 1, 2]))
        rule_expressions = [self.expand(variable.value) for variable in decisions]
        self.define_functions()
        rule = dict(zip(self.declare_decisions(decisions), rule_expressions))
        self.add_draws(bool(decisions))
        self.assign_next_state(states)
        self.lines += [f"if not ({condition}):\n    {name} = {variable.first}"] * has_condition

        text = "\n".join(self.lines) + "\n"
        if rng.random() < 0.7:  # without redundant parentheses, precedence decides the meaning
            text = ast.unparse(ast.parse(text))
        parameters = {"share": rng.choice([0.125, 0.3, 0.75])} | {
            name: rng.choice(values)
            for name, values in grammar.PARAMETER_VALUES.items()
            if rng.random() < 0.3
        }
        return RandomProgram(text, parameters, self.horizon, self.is_continuous, rule)
