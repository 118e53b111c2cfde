#include "api/tasks/options/suggestions.h"

#include "api/document/document.h"
#include "core/base/spelling.h"

#include <stdcountof.h>
#include <strings.h>

/* The names that MDPtoolbox, pymdptoolbox, QuantEcon, mdpsolver and textbooks use for our fields
 * and keywords. Of an alias's meanings, the first that the task accepts is suggested. */
static const struct {
    const char *name, *aliases; /* each alias has a space on both sides */
} ALIASES[] = {
    {"discount", " gamma beta discount_factor discount_rate discountfactor "},
    {"exploration", " epsilon eps "},
    {"tolerance", " epsilon eps tol atol theta threshold precision accuracy "},
    {"max_iterations", " max_iter max_iters maxiter iterations "},
    {"steps", " n_iter n max_iter max_iterations iterations ts_length horizon "},
    {"horizon", " n t periods steps "},
    {"episodes", " runs replications num_reps "},
    {"learning_rate", " alpha lr step_size "},
    {"seed", " random_state random_seed "},
    {"method", " algorithm solver eval_type "},
    {"time_limit", " timeout max_time max_seconds "},
    {"initial_policy", " policy0 policy initpolicy sigma "},
    {"initial_value", " v0 v_init value value0 initvaluevector "},
    {"policy", " sigma pi "},
    {"policies", " policy "},
    {"value", " v vprev values "},
    {"start", " init initial_state start_state s0 "},
    {"terminal_value", " h v_term "},
    {"terminal_states", " terminal terminals absorbing "},
    {"P", " q transition transition_matrix probabilities tranmatwithzeros "},
    {"R", " reward rewards cost costs "},
    {"pair_state", " s_indices "},
    {"pair_action", " a_indices "},
    {"P_indptr", " indptr "},
    {"P_indices", " indices "},
    {"P_data", " data "},
    {"objective", " sense minimize maximize "},
    {"model_id", " id "},
    {"policy_iteration", " pi "},
    {"modified_policy_iteration", " mpi policy_iteration_modified policyiterationmodified "},
    {"value_iteration", " vi rvi relative_value_iteration relativevalueiteration "},
    {"gauss_seidel", " gs value_iteration_gs valueiterationgs "},
    {"linear_program", " lp linear_programming "},
    {"backward_induction", " finite_horizon finitehorizon "},
    {"direct", " matrix exact "},
    {"finite", " finite_horizon "},
    {"average", " average_reward gain "},
    {"total", " undiscounted ssp "},
};

/* Aliases for which renaming alone would give a wrong answer. */
static const struct {
    const char *alias, *caveat;
} CAVEATS[] = {
    {"cost", "Costs also need \"objective\": \"min\", or they are maximized."},
    {"discount_rate", "That is a factor: an interest rate r is a discount of 1 / (1 + r)."},
};

constexpr size_t MAX_ALIAS_BYTES = 40;

/* The nearest candidate so far. Initialize with {input, .distance = SIZE_MAX}. */
typedef struct {
    Name input;
    const char *name;
    size_t distance;
} NearestMatch;

/* Returns the row of ALIASES that lists `input` for `known`, or SIZE_MAX. */
static size_t find_alias_row(Name input, const char *known) {
    char spaced[MAX_ALIAS_BYTES + 3];
    if (input.length > MAX_ALIAS_BYTES) {
        return SIZE_MAX;
    }
    snprintf(spaced, sizeof spaced, " %.*s ", (int)input.length, input.text);
    for (size_t row = 0; row < countof(ALIASES); row++) {
        if (strcmp(ALIASES[row].name, known) == 0 && strcasestr(ALIASES[row].aliases, spaced)) {
            return row;
        }
    }
    return SIZE_MAX;
}

/* Aliases rank in table order, ahead of every misspelling. */
static void add_candidate(NearestMatch *nearest, const char *known) {
    size_t distance = find_alias_row(nearest->input, known);
    size_t edits =
        spelling_compute_distance(nearest->input.text, nearest->input.length, known, strlen(known));
    if (distance == SIZE_MAX && edits != SIZE_MAX) {
        distance = countof(ALIASES) + edits;
    }
    if (distance < nearest->distance) {
        nearest->distance = distance;
        nearest->name = known;
    }
}

static void append_accepting_tasks(Buffer *detail, unsigned task_mask) {
    SCOPED_BUFFER list = {.context = &UNBUDGETED_CONTEXT};
    for (const Choice *task = TASK_CHOICES; task->name; task++) {
        if (task_mask & (unsigned)task->value & ~(unsigned)TASK_VALIDATE) {
            buffer_append_list_item(&list, task->name);
        }
    }
    if (list.data) {
        buffer_format(detail, " It belongs to %s.", list.data);
    }
}

bool report_unknown_field(const char *name, unsigned task, ErrorList *errors) {
    NearestMatch nearest = {{name, strlen(name), 0}, .distance = SIZE_MAX};
    SCOPED_BUFFER options = {.context = &UNBUDGETED_CONTEXT};
    for (const Option *option = OPTIONS; option->name; option++) {
        if (option->tasks & task) {
            add_candidate(&nearest, option->name);
            buffer_append_list_item(&options, option->name);
        }
    }
    for (size_t i = 0; get_model_field_name(i); i++) {
        add_candidate(&nearest, get_model_field_name(i));
    }
    SCOPED_BUFFER detail = {.context = &UNBUDGETED_CONTEXT};
    buffer_format(&detail, "%s has no field \"%.80s\".", choice_get_name(TASK_CHOICES, (int)task),
                  name);
    append_accepting_tasks(&detail, find_option(name) ? find_option(name)->tasks : 0);
    if (strcmp(name, "options") == 0 || strcmp(name, "model") == 0) {
        buffer_append_string(&detail, " A request is one flat object: move its fields up a level.");
    } else if (nearest.name) {
        buffer_format(&detail, " Did you mean \"%s\"?", nearest.name);
        for (size_t i = 0; i < countof(CAVEATS); i++) {
            if (strcasestr(name, CAVEATS[i].alias)) {
                buffer_format(&detail, " %s", CAVEATS[i].caveat);
            }
        }
    } else if (options.data) {
        buffer_format(&detail,
                      " Remove it only if it should not affect the result. Beside the model's "
                      "fields, the options are: %s.",
                      options.data);
    }
    return errors_add_at_field(errors, ERROR_UNKNOWN_FIELD, name, "%s",
                               detail.failed ? "" : detail.data);
}

bool report_unknown_choice(const Choice *choices, unsigned tasks, const char *name, Name keyword,
                           ErrorList *errors) {
    NearestMatch nearest = {keyword, .distance = SIZE_MAX};
    SCOPED_BUFFER keywords = {.context = &UNBUDGETED_CONTEXT};
    unsigned task_mask = 0;
    for (const Choice *choice = choices; choice->name; choice++) {
        if (choice->tasks & tasks) {
            add_candidate(&nearest, choice->name);
            buffer_append_list_item(&keywords, choice->name);
        } else if (name_equals(keyword, (Name){choice->name, strlen(choice->name), 0})) {
            task_mask = choice->tasks;
        }
    }
    SCOPED_BUFFER detail = {.context = &UNBUDGETED_CONTEXT};
    buffer_format(&detail, "%s cannot be %s%s.", name, name_format(keyword).text,
                  task_mask ? " here" : "");
    append_accepting_tasks(&detail, task_mask);
    if (nearest.name) {
        buffer_format(&detail, " Did you mean \"%s\"?", nearest.name);
        for (size_t i = 0; i < countof(CAVEATS); i++) {
            if (strcasestr(name, CAVEATS[i].alias)) {
                buffer_format(&detail, " %s", CAVEATS[i].caveat);
            }
        }
    }
    buffer_format(&detail, " Choose from: %s.", keywords.data ? keywords.data : "");
    return errors_add_at_field(errors, ERROR_INVALID_FIELD, name, "%s",
                               detail.failed ? "" : detail.data);
}
