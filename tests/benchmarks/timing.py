"""Timing shared by the benchmarks."""

import time


def best_times(contenders, *, rounds=7, seconds=0.05, clock=time.perf_counter):
    """Seconds a call for each of the named callables: the best of several interleaved rounds.

    A round repeats a call for `seconds`. Interleaving makes a change in the machine's load
    fall on every contender alike.
    """
    best = dict.fromkeys(contenders, float("inf"))
    for _ in range(rounds):
        for name, call in contenders.items():
            calls, start = 0, clock()
            while (spent := clock() - start) < seconds or not calls:
                call()
                calls += 1
            best[name] = min(best[name], spent / calls)
    return best
