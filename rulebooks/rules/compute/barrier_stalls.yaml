version: 1
id: barrier_stalls
title: Warps wait for each other at barriers
detect:
  ncu:
    when: stall.barrier > limit.barrier_stall and not launch.at_limit
    saving: min(stall.barrier, headroom.after_latency)
    evidence: [stall.barrier, launch.block, occupancy.achieved]
    message: "Warps spend {{ stall.barrier | percent }} of their time at a barrier."
    lines: {when: line.stall_barrier >= limit.line_samples * launch.samples > 0, weight: line.stall_barrier}
  ptx:
    when: ptx.idle_barriers > limit.idle_barriers
    waste: ptx.idle_barriers / 2
    evidence: [ptx.idle_barriers]
    message: "{{ ptx.idle_barriers | percent }} of the barriers order no shared or global access between threads."
    lines: {when: site.idle_barriers > 0, weight: site.idle_barriers}
  source:
    when: source.repeated_barriers > 0 or unknown
    message: One barrier follows straight after another.
    lines: {when: site.source_repeated_barriers > 0}
why: >-
  At __syncthreads() every warp waits for the block's slowest. With little or uneven work between barriers, most warps
  are parked and the schedulers have nothing to issue.
unless: Warp-specialised kernels park their producer warps on purpose. The marked line is the one after the barrier.
actions:
  - {do: "Reduce or scan within warps by shuffles, and use one barrier to combine the warps.", effort: medium, risk: numerics}
  - {do: "Remove barriers that order no shared data, and do more work per thread between the rest.", effort: low, risk: safe}
  - {do: "Use blocks of 128 or 256 threads, so that other blocks run while one waits.", when: launch.block > 256, effort: low, risk: safe}
validate:
  - {fact: stall.barrier, below: limit.barrier_stall}
  - {fact: ptx.idle_barriers, below: limit.idle_barriers}
supersedes: [dependency_stalls]
explain: stalls
tests:
  - name: a tree reduction
    given: {stall.barrier: 0.44, dram.util: 0.1, sm.util: 0.4}
    expect: {status: measured, saving: 0.44, primary: barrier_stalls}
  - {name: a transpose at the DRAM limit, given: {stall.barrier: 0.35, dram.util: 0.89}, expect: {status: quiet}}
  - {name: a tiled product, given: {stall.barrier: 0.1}, expect: {status: quiet}}
  - {name: not collected, given: {}, expect: {status: unknown}}
  - {name: predicted, given: {ptx.idle_barriers: 0.5}, expect: {status: likely}}
  - {name: the last barrier of a reduction, given: {ptx.idle_barriers: 0.11}, expect: {status: quiet}}
