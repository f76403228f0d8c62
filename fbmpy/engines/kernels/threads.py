"""Share an evaluation's slabs with helper threads, which linger for a moment in case of another.

Starting a thread takes as long as a small evaluation, so one set of helpers serves a whole
trajectory. The leader waits only for slabs that have been taken, never for a thread to arrive, so a
helper that is late, has just left or could not be started costs only time.
"""

from fbmpy.engines.native.language import (
    call,
    exchange,
    export,
    inline,
    observe,
    pthread_create,
    pthread_detach,
    publish,
    sched_yield,
    usleep,
)
from fbmpy.engines.structs.network import (
    DISMISSED,
    FINISHED,
    HANDLE,
    LINE,
    ROUND,
    WANTED,
    Network,
    Seat,
)

PATIENCE = 2000  # offers of its core to other threads, before a thread gives up: about 1 ms
NAP_MICROSECONDS = 50

SEAT_SIZE = len(Seat.fields)


@inline
def _take_slabs(network: Network, number: int) -> None:
    """A thread's own share, which its cache may still hold; then others', from their ends."""
    count, signals = network.slab_count, network.signals
    first, stop = count * number // network.threads, count * (number + 1) // network.threads
    for turn in range(count):
        slab = first + turn if first + turn < stop else (stop - 1 - turn) % count
        is_open = network.open_slabs + slab * LINE
        if observe(is_open) and exchange(is_open, 0):
            was_last = call(network.run_slab, (network, signals[WANTED], number, slab))
            if was_last:
                publish(signals + FINISHED, 1)


@export
def help_out(seat: Seat) -> None:
    """A helper thread's life."""
    network, last_round, waited = seat.network, -1, 0
    while waited < PATIENCE and not observe(network.signals + DISMISSED):
        this_round = observe(network.signals + ROUND)
        if this_round == last_round:
            sched_yield()
            waited += 1
        else:
            _take_slabs(network, seat.number)
            last_round, waited = this_round, 0
    publish(network.is_present + seat.number, 0)


@export
def lead(network: Network, wanted: int) -> None:
    """Return when every slab has been run."""
    signals = network.signals
    signals[WANTED], signals[FINISHED] = wanted, 0
    for slab in range(network.slab_count):
        publish(network.open_slabs + slab * LINE, 1)
    publish(signals + ROUND, signals[ROUND] + 1)
    for number in range(1, network.threads):
        if not observe(network.is_present + number) and not observe(signals + DISMISSED):
            network.is_present[number], seat = 1, network.seats + number * SEAT_SIZE
            if pthread_create(signals + HANDLE, 0, network.help_out, seat):
                network.is_present[number] = 0
            else:
                pthread_detach(signals[HANDLE])
    _take_slabs(network, 0)
    waited = 0
    while not observe(signals + FINISHED):
        waited += 1
        if waited < PATIENCE:
            sched_yield()
        else:
            usleep(NAP_MICROSECONDS)
