/* If-conversion. Each arm's stores are recorded on a trail and undone, and each slot that either
 * arm changed then receives a select. */
#include "core/program/evaluator/evaluator.h"

void store_value(Evaluator *evaluator, Value *slot, ArmId owner, Value value) {
    if (evaluator->position.arm != 0 && owner != evaluator->position.arm) {
        compilation_count_steps(evaluator->compilation, 16);
        APPEND(evaluator->compilation, &evaluator->trail,
               (TrailEntry){slot, owner, .original = *slot});
    }
    *slot = value;
}

void abandon_arm(Evaluator *evaluator) {
    longjmp(*evaluator->position.exit_target, 1);
}

static Value call_arm(Evaluator *evaluator, Arm arm) {
    return arm.function ? arm.function(evaluator, arm.argument) : arm.value;
}

bool try_arm(Evaluator *evaluator, Arm arm, Value *result) {
    const Position position = evaluator->position;
    const Location location = evaluator->compilation->location;
    jmp_buf exit_target;
    if (setjmp(exit_target) != 0) {
        evaluator->position = position;
        evaluator->compilation->location = location;
        return false;
    }
    evaluator->position.exit_target = &exit_target;
    *result = call_arm(evaluator, arm);
    evaluator->position = position;
    evaluator->compilation->location = location;
    return true;
}

static bool try_guarded_arm(Evaluator *evaluator, Operand condition, Arm arm, Value *result) {
    Position position = evaluator->position;
    increase_depth(evaluator);
    evaluator->position.arm = ++evaluator->arm_count;
    evaluator->position.guard = graph_and(evaluator->graph, position.guard, condition);
    bool is_completed = try_arm(evaluator, arm, result);
    evaluator->position = position;
    return is_completed;
}

/* Undoes the stores from `undone_start` on. Before that, notes what the arm left in the slot of
 * each entry from `noted_start` on. */
static void undo_arm(Evaluator *evaluator, size_t undone_start, size_t noted_start,
                     bool is_true_arm) {
    TrailEntry *entries = evaluator->trail.items;
    compilation_count_steps(evaluator->compilation,
                            (int64_t)(evaluator->trail.count - noted_start));
    for (size_t i = noted_start; i < evaluator->trail.count; i++) {
        *(is_true_arm ? &entries[i].if_true : &entries[i].if_false) = *entries[i].slot;
    }
    for (size_t i = evaluator->trail.count; i-- > undone_start;) {
        *entries[i].slot = entries[i].original;
    }
}

/* Entries from `first` are the true arm's, and those from `middle` the false arm's. They stay on
 * the trail only if the enclosing arm has to undo them too. */
static void merge_stores(Evaluator *evaluator, Operand condition, size_t first, size_t middle) {
    TrailEntry *entries = evaluator->trail.items;
    size_t end = evaluator->trail.count;
    for (size_t i = middle; i < end; i++) {
        entries[i].if_true = *entries[i].slot;
    }
    for (size_t i = end; i-- > first;) { /* backwards, so that the true arm's entries prevail */
        *entries[i].slot =
            select_value(evaluator, condition, entries[i].if_true, entries[i].if_false);
    }
    evaluator->trail.count = first;
    for (size_t i = first; evaluator->position.arm != 0 && i < end; i++) {
        if (entries[i].owner != evaluator->position.arm) {
            entries[evaluator->trail.count++] = entries[i];
        }
    }
}

Value run_branch(Evaluator *evaluator, Operand condition, Arm if_true, Arm if_false) {
    if (!condition.node) {
        return call_arm(evaluator, condition.constant != 0 ? if_true : if_false);
    }
    Value true_result = {};
    Value false_result = if_false.value;
    size_t first = evaluator->trail.count;
    bool true_completes = try_guarded_arm(evaluator, condition, if_true, &true_result);
    undo_arm(evaluator, first, first, true);
    size_t middle = evaluator->trail.count;
    bool false_completes =
        !if_false.function ||
        try_guarded_arm(evaluator, graph_not(evaluator->graph, condition), if_false, &false_result);
    undo_arm(evaluator, middle, first, false);
    if (!true_completes || !false_completes) {
        condition = make_constant(true_completes);
    }
    merge_stores(evaluator, condition, first, middle);
    if (!true_completes && !false_completes) {
        abandon_arm(evaluator);
    }
    return select_value(evaluator, condition, true_result, false_result);
}

typedef struct {
    Value *flag;
    ArmId owner;
    Arm arm;
} FlaggedArm;

static Value run_flagged_arm(Evaluator *evaluator, const void *argument) {
    const FlaggedArm *flagged = argument;
    store_value(evaluator, flagged->flag, flagged->owner, make_boolean(make_constant(1)));
    call_arm(evaluator, flagged->arm);
    return (Value){};
}

void run_if_set(Evaluator *evaluator, Value *flag, ArmId owner, Arm arm) {
    FlaggedArm flagged = {flag, owner, arm};
    run_branch(evaluator, flag->scalar, (Arm){run_flagged_arm, .argument = &flagged}, (Arm){});
}
