version: 1
id: memory_latency
title: Warps wait for memory, with too few loads in flight
detect:
  ncu:
    when: stall.long_scoreboard > limit.latency_stall and not launch.at_limit
    # From Hopper on, tensor kernels park whole warps on their copies by design, so the share says little.
    saving: unknown if first(tensor.used and gpu.cc >= 9, false) else min(stall.long_scoreboard, headroom.after_latency)
    evidence: [stall.long_scoreboard, dram.util, occupancy.achieved]
    message: "Warps spend {{ stall.long_scoreboard | percent }} of their time waiting for a load."
    lines: {when: line.stall_long_scoreboard >= limit.line_samples * launch.samples > 0, weight: line.stall_long_scoreboard}
why: >-
  A load takes hundreds of cycles, so bandwidth is the bytes in flight divided by that latency. With one narrow load
  outstanding per thread, even a full SM cannot keep DRAM busy.
unless: A kernel at the DRAM limit waits just as much, and is done. The marked line uses the value; the load is above it.
actions:
  - {do: "Load 16 bytes per thread (float4, or 8 halves) from aligned addresses.", when: "not first(tensor.used, false)", effort: low, risk: safe}
  - {do: "Issue several independent loads before the first use: unroll, and mark pointers __restrict__.", effort: low, risk: safe}
  - do: Raise occupancy, with fewer registers or another block size.
    when: occupancy.theoretical <= 0.5
    effort: medium
    risk: safe
  - do: Prefetch the next tile with cp.async or TMA while this one is used.
    when: gpu.cc >= 8 and launch.shared > 1024
    effort: high
    risk: safe
validate:
  - {fact: dram.util, above: "min(limit.dram_saturated, dram.util + 0.1) if known(dram.util) else limit.dram_saturated"}
explain: stalls
tests:
  - name: scalar loads leave DRAM at two thirds
    given: {stall.long_scoreboard: 0.84, dram.util: 0.67, sm.util: 0.26}
    expect: {status: measured, saving: 0.27, primary: memory_latency}
  - name: the same waits at the DRAM limit
    given: {stall.long_scoreboard: 0.88, dram.util: 0.88, sm.util: 0.15}
    expect: {status: quiet, primary: memory_bandwidth_bound}
  - {name: few waits, given: {stall.long_scoreboard: 0.15, dram.util: 0.2}, expect: {status: quiet}}
  - {name: not collected, given: {dram.util: 0.3, sm.util: 0.2}, expect: {status: unknown}}
