"""Best-first search for a sequence of improving steps. This is a kernel module (see `cpsolve.runtime.jit`).

`CompiledModel` documents the arrays of a model. Attributes are numbered by their position in its `order`.

With the flag SINGLE_FLIP_PRUNING, which is sound only if every step changes one attribute, the search:

- ignores the attributes that are not ancestors of a differing attribute;
- bounds how often each attribute can still flip, which refutes a state or fixes the attribute (`bound_flip_counts`);
- fixes each leaf attribute that one flip, now or as the last step, takes to its goal (`fix_leaves`);
- tries to refute the query on single attributes with their ancestors.

These rules decide swaps and separable nets without search. On binary trees the bounds are exact, so a depth-first
search never backtracks.

The kernel is one file because numba invalidates its cache only when the file of a function changes.
"""

import heapq

import numpy as np

# Verdicts.
HOLDS = 1
FAILS = 0
UNDECIDED = -1

# Directions: improving steps from the worse outcome, or worsening steps from the better one.
IMPROVING = 0
WORSENING = 1

# Bits of `flags`.
SINGLE_FLIP_PRUNING = 1
TRAIL_REQUIRED = 2
DEPTH_FIRST = 4

# The entry of a stored state for an attribute that takes no further part in the search.
FIXED = -1

# Columns of `nodes`.
ATTRIBUTE_INDEX, DOMAIN_SIZE, EDGE_START, EDGE_END, RANK_OFFSET, CELL_OFFSET = range(6)
# Columns of `edges`.
PARENT, ROW_STRIDE = range(2)
# Entries of `control`: a flag that another thread may set, and the remaining number of attribute visits.
STOP_REQUESTED, REMAINING_VISITS = range(2)

UNBOUNDED = 1 << 30
MAX_SCANNED_ROWS = 64
BUDGET_GROWTH = 4
# Both directions, each best-first and depth-first.
FULL_SEARCH_COUNT = 4

# A queue entry is one integer. From the highest bits: priority, source state, attribute, value.
ATTRIBUTE_SHIFT = 10
STATE_SHIFT = 24
PRIORITY_SHIFT = 48
VALUE_RADIX = 1 << ATTRIBUTE_SHIFT
ATTRIBUTE_RADIX = 1 << (STATE_SHIFT - ATTRIBUTE_SHIFT)
MAX_STATES = 1 << (PRIORITY_SHIFT - STATE_SHIFT)

HASH_MULTIPLIER = 1_000_003
HASH_MASK = (1 << 40) - 1
HASH_SHIFT = 20

type Array = np.ndarray
type ModelArrays = tuple[Array, Array, Array, Array]


def decide_pairs(
    model: ModelArrays, better: Array, worse: Array, flags: int, min_states: int, max_states: int, control: Array
) -> Array:
    """Return the verdict of `decide_pair` for each row of `better` and `worse`, shape (pair_count, attribute_count)."""
    verdicts = np.empty(len(better), np.int8)
    for pair in range(len(better)):
        if is_stopped(control):
            verdicts[pair] = UNDECIDED
        else:
            verdicts[pair] = decide_pair(model, better[pair], worse[pair], flags, min_states, max_states, control)[0]
    return verdicts


def decide_pair(
    model: ModelArrays, better: Array, worse: Array, flags: int, min_states: int, max_states: int, control: Array
) -> tuple[int, int, Array]:
    """Decide whether `better` equals or dominates `worse`, in rounds with a growing state budget.

    Args:
        model: `CompiledModel.arrays`.
        better: Shape (attribute_count,), int16, in the model's own attribute order.
        worse: Like `better`.
        flags: SINGLE_FLIP_PRUNING and TRAIL_REQUIRED. Without the latter, HOLDS may come with an empty trail.
        min_states: The state budget of each search in the first round.
        max_states: The largest state budget.
        control: Shape (2,), indexed by STOP_REQUESTED and REMAINING_VISITS.

    Returns:
        The verdict, the direction of the deciding search, and its trail (see `search_steps`).
    """
    nodes = model[0]
    attribute_count = len(nodes)
    is_pruning = flags & SINGLE_FLIP_PRUNING != 0
    starts = np.empty((2, attribute_count), np.int64)  # The start outcome of each direction.
    in_scope = np.empty(attribute_count, np.int64)
    is_reachable_alone = np.zeros(attribute_count, np.int64)
    for attribute in range(attribute_count):
        starts[IMPROVING, attribute] = worse[nodes[attribute, ATTRIBUTE_INDEX]]
        starts[WORSENING, attribute] = better[nodes[attribute, ATTRIBUTE_INDEX]]
        in_scope[attribute] = starts[IMPROVING, attribute] != starts[WORSENING, attribute]
    add_ancestors(model, in_scope)

    if is_pruning and is_binary_forest(model, in_scope):
        # The bounds of the first state give the verdict in linear time; the trail can have quadratic length.
        budget = max_states if flags & TRAIL_REQUIRED else 2
        direction = int(IMPROVING)  # For a literal argument, numba would compile a second copy of the callee.
        verdict, trail = search_steps(model, direction, flags | DEPTH_FIRST, starts, in_scope, budget, control)
        if verdict == UNDECIDED and not flags & TRAIL_REQUIRED and not is_stopped(control):
            verdict = HOLDS
        return verdict, direction, trail

    budget = min_states
    while True:
        for attempt in range(FULL_SEARCH_COUNT + (attribute_count if is_pruning else 0)):
            # After the full searches, each relaxed search has one differing attribute and its ancestors in scope.
            focus = attempt - FULL_SEARCH_COUNT
            is_relaxed = focus >= 0
            if is_relaxed and (is_reachable_alone[focus] or starts[IMPROVING, focus] == starts[WORSENING, focus]):
                continue
            for attribute in range(attribute_count):
                differs = starts[IMPROVING, attribute] != starts[WORSENING, attribute]
                in_scope[attribute] = attribute == focus if is_relaxed else differs or not is_pruning
            add_ancestors(model, in_scope)
            direction = attempt & 1
            search_flags = flags | DEPTH_FIRST if attempt & 2 else flags
            verdict, trail = search_steps(model, direction, search_flags, starts, in_scope, budget, control)
            if verdict == HOLDS and is_relaxed:
                is_reachable_alone[focus] = 1
                verdict = UNDECIDED
            if verdict != UNDECIDED or is_stopped(control):
                return verdict, direction, trail
        budget *= BUDGET_GROWTH
        if budget > max_states:
            return UNDECIDED, IMPROVING, np.empty((0, 0), np.int16)


def search_steps(
    model: ModelArrays, direction: int, flags: int, starts: Array, in_scope: Array, budget: int, control: Array
) -> tuple[int, Array]:
    """Search for steps from `starts[direction]` to the other row of `starts`, storing at most `budget` states.

    Only the attributes with a nonzero entry in `in_scope`, shape (attribute_count,), change or must reach the goal.

    Returns:
        The verdict and, with HOLDS, the trail: shape (step_count + 1, attribute_count + 2), last state first. Each row
        is a state, then the attribute and the value of the flip that led to it.
    """
    nodes, edges, prefers, _ = model
    attribute_count = len(nodes)
    goal = starts[1 - direction]
    # State 0 is the start before pruning. Index 0 also ends the chains of the hash table.
    states = np.empty((budget, attribute_count + 2), np.int16)
    predecessors = np.empty(budget, np.int32)
    bucket_heads = np.zeros(budget, np.int32)
    next_in_bucket = np.empty(budget, np.int32)
    # These have shape (attribute_count,), and all but the first describe the state that is being expanded.
    workspace = np.empty((5, attribute_count), np.int64)
    goal_rows = workspace[0]  # The CPT row that applies in the goal.
    values = workspace[1]  # The current value; the goal's for a fixed attribute.
    current_rows = workspace[2]  # The CPT row that applies now.
    flip_bounds = workspace[3]  # The maximum number of further flips; 0 for a fixed attribute.
    free_child_counts = workspace[4]  # The number of children that are not fixed.
    find_cpt_rows(nodes, edges, goal, goal_rows)
    for attribute in range(attribute_count):
        states[0, attribute] = starts[direction, attribute] if in_scope[attribute] else FIXED

    # States and attributes are stored complemented, so that the newest state and the last attribute pop first.
    queue = [(MAX_STATES - 1) << STATE_SHIFT]
    state_count = 1
    while queue:
        control[REMAINING_VISITS] -= attribute_count
        if state_count == budget or is_stopped(control):
            return UNDECIDED, states[:0]
        entry = heapq.heappop(queue)
        source = MAX_STATES - 1 - (entry >> STATE_SHIFT) % MAX_STATES
        flipped_attribute = attribute_count - (entry >> ATTRIBUTE_SHIFT) % ATTRIBUTE_RADIX
        flipped_value = entry % VALUE_RADIX
        for attribute in range(attribute_count):
            is_fixed = states[source, attribute] == FIXED
            flip_bounds[attribute] = 0 if is_fixed else UNBOUNDED
            values[attribute] = goal[attribute] if is_fixed else states[source, attribute]
        if flipped_attribute < attribute_count:
            values[flipped_attribute] = flipped_value

        if not flags & SINGLE_FLIP_PRUNING:
            find_cpt_rows(nodes, edges, values, current_rows)
        elif bound_flip_counts(model, direction, values, goal, goal_rows, current_rows, flip_bounds, free_child_counts):
            fix_leaves(model, direction, values, goal, goal_rows, current_rows, flip_bounds, free_child_counts)
        else:
            continue

        state_hash = 0
        goal_distance = 0
        free_count = 0
        for attribute in range(attribute_count):
            states[state_count, attribute] = values[attribute] if flip_bounds[attribute] else FIXED
            if flip_bounds[attribute]:
                assignment = attribute + ATTRIBUTE_RADIX * values[attribute]
                state_hash = (state_hash * HASH_MULTIPLIER + assignment) & HASH_MASK
                goal_distance += 1 if values[attribute] != goal[attribute] else 0
                free_count += 1
        bucket = (state_hash * HASH_MULTIPLIER >> HASH_SHIFT) % budget
        if has_equal_state(states, next_in_bucket, bucket_heads[bucket], state_count):
            continue
        next_in_bucket[state_count] = bucket_heads[bucket]
        bucket_heads[bucket] = state_count
        predecessors[state_count] = source
        states[state_count, attribute_count] = flipped_attribute
        states[state_count, attribute_count + 1] = flipped_value
        if goal_distance == 0:
            return HOLDS, build_trail(states, predecessors, state_count)

        source_bits = (MAX_STATES - 1 - state_count) << STATE_SHIFT
        for attribute in range(attribute_count):
            if flip_bounds[attribute] == 0:
                continue
            size = nodes[attribute, DOMAIN_SIZE]
            cell = nodes[attribute, CELL_OFFSET] + current_rows[attribute] * size * size + values[attribute]
            attribute_bits = (attribute_count - attribute) << ATTRIBUTE_SHIFT
            for value in range(size):
                reaches_goal = value == goal[attribute]
                if prefers[direction, cell + value * size] and (reaches_goal or flip_bounds[attribute] > 1):
                    distance_change = -1 if reaches_goal else int(values[attribute] == goal[attribute])
                    priority = free_count if flags & DEPTH_FIRST else goal_distance + distance_change
                    heapq.heappush(queue, priority << PRIORITY_SHIFT | source_bits | attribute_bits | value)
        state_count += 1
    return FAILS, states[:0]


def bound_flip_counts(
    model: ModelArrays,
    direction: int,
    values: Array,
    goal: Array,
    goal_rows: Array,
    current_rows: Array,
    flip_bounds: Array,
    free_child_counts: Array,
) -> bool:
    """Tighten `flip_bounds`, parents first, and fill `current_rows` and `free_child_counts`. Assumes single flips.

    Return False if some attribute cannot reach its goal. `search_steps` describes the arrays.
    """
    nodes, edges, prefers, ranks = model
    for attribute in range(len(values)):
        free_child_counts[attribute] = 0
    for attribute in range(len(values)):
        if flip_bounds[attribute] == 0:
            continue
        size = nodes[attribute, DOMAIN_SIZE]
        edge_start = nodes[attribute, EDGE_START]
        edge_end = nodes[attribute, EDGE_END]
        row = 0
        first_reachable_row = 0  # The row in which all free parents have the value 0.
        reachable_row_count = 1
        parent_flips = 0
        for edge in range(edge_start, edge_end):
            parent = edges[edge, PARENT]
            row += values[parent] * edges[edge, ROW_STRIDE]
            parent_flips += flip_bounds[parent]
            if flip_bounds[parent]:
                reachable_row_count *= nodes[parent, DOMAIN_SIZE]
            else:
                first_reachable_row += values[parent] * edges[edge, ROW_STRIDE]
        current_offset = nodes[attribute, RANK_OFFSET] + values[attribute]
        goal_offset = nodes[attribute, RANK_OFFSET] + goal[attribute]
        min_flips = 1 if current_offset != goal_offset else 0

        # Each own flip lowers the attribute's rank, and each flip of a parent raises it by less than `size`.
        current_rank = ranks[direction, current_offset + row * size]
        goal_rank = ranks[direction, goal_offset + goal_rows[attribute] * size]
        max_flips = current_rank - goal_rank + (size - 1) * parent_flips
        if parent_flips == 0:
            cell = nodes[attribute, CELL_OFFSET] + (row * size + goal[attribute]) * size + values[attribute]
            max_flips *= prefers[direction, cell]
        elif max_flips > 0 and reachable_row_count <= MAX_SCANNED_ROWS:
            can_leave_value = False
            can_enter_goal = False
            can_return = size > 2
            for combination in range(reachable_row_count):
                reachable_row = first_reachable_row
                digits = combination
                for edge in range(edge_start, edge_end):
                    parent = edges[edge, PARENT]
                    if flip_bounds[parent]:
                        reachable_row += digits % nodes[parent, DOMAIN_SIZE] * edges[edge, ROW_STRIDE]
                        digits //= nodes[parent, DOMAIN_SIZE]
                can_leave_value |= ranks[direction, current_offset + reachable_row * size] > 0
                can_enter_goal |= ranks[1 - direction, goal_offset + reachable_row * size] > 0
                can_return |= ranks[1 - direction, current_offset + reachable_row * size] > 0
                if can_leave_value and can_enter_goal and can_return:
                    break
            if not (can_leave_value and can_enter_goal):
                max_flips = 0
            elif not can_return:
                max_flips = 1
                parent_flips = 0

        if (parent_flips >= UNBOUNDED and max_flips > 0) or max_flips > UNBOUNDED:
            max_flips = UNBOUNDED
        elif size == 2:
            max_flips -= (max_flips ^ min_flips) & 1  # A binary attribute's flip count has the parity of `min_flips`.
        elif max_flips == 1:
            max_flips = min_flips
        if max_flips < min_flips:
            return False
        flip_bounds[attribute] = max_flips
        current_rows[attribute] = row
        if max_flips:
            for edge in range(edge_start, edge_end):
                free_child_counts[edges[edge, PARENT]] += 1
    return True


def fix_leaves(
    model: ModelArrays,
    direction: int,
    values: Array,
    goal: Array,
    goal_rows: Array,
    current_rows: Array,
    flip_bounds: Array,
    free_child_counts: Array,
) -> None:
    """Fix, children first, each attribute without free children that at most one flip takes to its goal.

    The flip may be the next step or the last one. Assumes single flips. `search_steps` describes the arrays.
    """
    nodes, edges, prefers, _ = model
    for attribute in range(len(values) - 1, -1, -1):
        if flip_bounds[attribute] and free_child_counts[attribute] == 0:
            size = nodes[attribute, DOMAIN_SIZE]
            cell = nodes[attribute, CELL_OFFSET] + goal[attribute] * size + values[attribute]
            can_flip_now = prefers[direction, cell + current_rows[attribute] * size * size]
            can_flip_last = prefers[direction, cell + goal_rows[attribute] * size * size]
            if can_flip_now or can_flip_last or values[attribute] == goal[attribute]:
                flip_bounds[attribute] = 0
                for edge in range(nodes[attribute, EDGE_START], nodes[attribute, EDGE_END]):
                    free_child_counts[edges[edge, PARENT]] -= 1


def find_cpt_rows(nodes: Array, edges: Array, values: Array, rows: Array) -> None:
    """Fill `rows` with the CPT row of each attribute in the outcome `values`. Both have shape (attribute_count,)."""
    for attribute in range(len(values)):
        rows[attribute] = 0
        for edge in range(nodes[attribute, EDGE_START], nodes[attribute, EDGE_END]):
            rows[attribute] += values[edges[edge, PARENT]] * edges[edge, ROW_STRIDE]


def has_equal_state(states: Array, next_in_bucket: Array, bucket_head: int, state: int) -> bool:
    """Return whether the hash chain that starts at `bucket_head` has a state equal to `states[state]`."""
    attribute_count = states.shape[1] - 2
    other = bucket_head
    while other:
        attribute = 0
        while attribute < attribute_count and states[other, attribute] == states[state, attribute]:
            attribute += 1
        if attribute == attribute_count:
            return True
        other = next_in_bucket[other]
    return False


def build_trail(states: Array, predecessors: Array, last_state: int) -> Array:
    """Return the rows of `states` from `last_state` back to, but without, state 0."""
    length = 0
    state = last_state
    while state:
        length += 1
        state = predecessors[state]
    trail = np.empty((length, states.shape[1]), np.int16)
    state = last_state
    for step in range(length):
        for column in range(states.shape[1]):
            trail[step, column] = states[state, column]
        state = predecessors[state]
    return trail


def add_ancestors(model: ModelArrays, in_scope: Array) -> None:
    """Set `in_scope`, shape (attribute_count,), to 1 for every ancestor of an attribute in scope."""
    nodes, edges, _, _ = model
    needs_pass = True
    while needs_pass:
        needs_pass = False
        for attribute in range(len(in_scope) - 1, -1, -1):
            if in_scope[attribute]:
                for edge in range(nodes[attribute, EDGE_START], nodes[attribute, EDGE_END]):
                    parent = edges[edge, PARENT]
                    needs_pass |= parent > attribute and in_scope[parent] == 0
                    in_scope[parent] = 1


def is_binary_forest(model: ModelArrays, in_scope: Array) -> bool:
    """Return whether the attributes in scope are binary, have at most one parent each, and form no cycle."""
    nodes, edges, _, _ = model
    for attribute in range(len(in_scope)):
        if in_scope[attribute]:
            edge_start = nodes[attribute, EDGE_START]
            parent_count = nodes[attribute, EDGE_END] - edge_start
            if nodes[attribute, DOMAIN_SIZE] > 2 or parent_count > 1:
                return False
            if parent_count == 1 and edges[edge_start, PARENT] > attribute:
                return False
    return True


def is_stopped(control: Array) -> bool:
    """Return whether a stop was requested or the visit budget is exhausted."""
    return control[STOP_REQUESTED] != 0 or control[REMAINING_VISITS] < 0


def warm_up() -> None:
    """Call each entry point with the argument types of real calls."""
    model = np.zeros((0, 6), np.int64), np.zeros((0, 2), np.int64), np.zeros((2, 0), bool), np.zeros((2, 0), np.int16)
    outcomes = np.zeros((1, 0), np.int16)
    control = np.array([0, UNBOUNDED])
    decide_pair(model, outcomes[0], outcomes[0], SINGLE_FLIP_PRUNING, 2, 2, control)
    decide_pairs(model, outcomes, outcomes, SINGLE_FLIP_PRUNING, 2, 2, control)
