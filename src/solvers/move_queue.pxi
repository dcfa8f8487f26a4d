# The heap of the cheapest moves from one cluster to another.

cdef struct Move:
    double cost
    Index row

cdef struct MoveQueue:
    # A heap of one edge's cheapest moves. Some of its rows may have left the cluster since.
    Move *moves
    int32_t size
    int32_t capacity


cdef void push_move(MoveQueue *queue, Move move) noexcept nogil:
    cdef Index place = queue.size
    queue.size += 1
    while place and move.cost < queue.moves[(place - 1) // 2].cost:
        queue.moves[place] = queue.moves[(place - 1) // 2]
        place = (place - 1) // 2
    queue.moves[place] = move


cdef Move pop_move(MoveQueue *queue) noexcept nogil:
    cdef Move *moves = queue.moves
    cdef Move top = moves[0], last = moves[queue.size - 1]
    cdef Index place = 0, child = 1
    queue.size -= 1
    while child < queue.size:
        child += child + 1 < queue.size and moves[child + 1].cost < moves[child].cost
        if moves[child].cost >= last.cost:
            break
        moves[place], place, child = moves[child], child, 2 * child + 1
    moves[place] = last
    return top


cdef double halve_queue(MoveQueue *queue) noexcept nogil:
    """Keep the cheaper half of a full queue, and return the least cost among the rest."""
    cdef Index n_kept = queue.capacity // 2, i
    cdef double limit
    cdef Move move
    for i in range(n_kept):
        move = pop_move(queue)
        queue.moves[queue.size] = move
    limit = queue.moves[0].cost
    for i in range(n_kept):
        queue.moves[i] = queue.moves[queue.capacity - 1 - i]  # ascending, and so a heap
    queue.size = n_kept
    return limit
