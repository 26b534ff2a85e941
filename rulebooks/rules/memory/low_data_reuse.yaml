version: 1
id: low_data_reuse
title: Loads and stores are the limit, with too little work for each
detect:
  ncu:
    # A busy L1 comes from many instructions or from wasteful ones. The load/store pipe counts only the former, and
    # SM throughput is never below it.
    when: >-
      not launch.at_limit and (
      (max_known(l1.util, pipe.lsu) >= limit.cache_busy and
      (first(pipe.lsu, sm.util) >= 0.5 * first(l1.util, pipe.lsu)
      or (gmem.waste <= limit.sector_waste and smem.waste <= limit.bank_waste)))
      or first(l2.util >= limit.cache_busy and dram.util < 0.5 * l2.util and gmem.waste <= limit.sector_waste, false))
    saving: headroom.after_fewer_accesses
    evidence: [l1.util, pipe.lsu, l2.util, dram.util, math.util]
    message: >-
      Loads and stores keep the caches busy, while neither DRAM nor the arithmetic pipes are at their limit.
    lines: {when: 'line.samples > 0 and matches(line.opcode, "^(LDG|LDS|LD)$")', weight: line.samples}
  ptx:
    when: >-
      ptx.reloads >= limit.reloads and first(ptx.bytes_per_fma >= limit.bytes_per_fma, true)
      and ptx.mostly_loads and not ptx.uses_tensor
    waste: (1 - 1 / ptx.reloads) / 2  # reloads hit in cache, so they cost less than sectors that are wasted
    evidence: [ptx.reloads, ptx.block_reloads, ptx.bytes_per_fma]
    message: >-
      Each value is loaded from global memory at least {{ ptx.reloads | int }} times{% if ptx.bytes_per_fma %}, at
      {{ ptx.bytes_per_fma | round(1) }} bytes per multiply-add{% endif %}.
    lines: {when: site.load_bytes > 0, weight: site.load_bytes}
why: >-
  An SM can start several times more multiply-adds than loads. A kernel that fetches its operands anew for each result
  is held to the speed of the load/store path, however well they hit in cache.
unless: Sorts, scans and shuffles do little arithmetic by nature. Wider accesses are then all that is left.
actions:
  - do: Load a value once and keep it, in a register for one thread or in shared memory for a block.
    when: not first(matmul.shaped, false)
    effort: medium
    risk: safe
  - do: Load each tile into shared memory once, and let the whole block work from it.
    when: (matmul.shaped and launch.shared == 0) or (ptx.reloads >= limit.reloads and ptx.shared == 0)
    effort: medium
    risk: safe
  - do: Let each thread compute several outputs (4x4 to 8x8), so that an operand in a register is used many times.
    when: matmul.shaped
    effort: medium
    risk: safe
  - do: In a reduction or scan, keep partial results in registers and exchange them by warp shuffles.
    when: launch.shared > 0 and not first(matmul.shaped, false)
    effort: medium
    risk: numerics
  - {do: "Move 16 bytes per instruction (float4), from global and from shared memory.", effort: low, risk: safe}
  - {do: "For a plain matrix product, call cuBLAS or CUTLASS.", when: matmul.shaped, effort: low, risk: numerics}
validate:
  - {fact: l1.util, below: limit.cache_busy}
  - {fact: ptx.bytes_per_fma, below: limit.bytes_per_fma}
supersedes: [memory_latency, l1_saturated, barrier_stalls, occupancy_limited, tensor_core_underutilized]
explain: stalls
tests:
  - name: a naive matrix product
    given: {l1.util: 0.94, pipe.lsu: 0.63, issue.util: 0.36, dram.util: 0.01, sm.util: 0.63}
    expect: {status: measured, saving: 0.6, primary: low_data_reuse}
  - name: a basic page shows the cause but not its size
    given: {l1.util: 0.95, sm.util: 0.9, memory.util: 0.9, dram.util: 0.03}
    expect: {status: measured, saving: null, primary: low_data_reuse}
  - name: blocks read the same data from L2
    given: {l1.util: 0.3, l2.util: 0.85, dram.util: 0.1, gmem.waste: 0}
    expect: {status: measured}
  - name: L1 is busy with a few wasteful instructions
    given: {l1.util: 0.97, pipe.lsu: 0.12, gmem.waste: 0.74}
    expect: {status: quiet}
  - {name: a stream at the DRAM limit, given: {l1.util: 0.75, pipe.lsu: 0.5, dram.util: 0.9}, expect: {status: quiet}}
  - {name: idle caches, given: {l1.util: 0.2, l2.util: 0.2}, expect: {status: quiet}}
  - {name: L1 is busy for an unknown reason, given: {l1.util: 0.97, sm.util: 0.17}, expect: {status: unknown}}
  - name: a naive product
    given: {ptx.reloads: 500, ptx.bytes_per_fma: 8, ptx.mostly_loads: true, ptx.uses_tensor: false}
    expect: {status: likely}
  - {name: a row copied everywhere, given: {ptx.reloads: 500, ptx.mostly_loads: false}, expect: {status: quiet}}
  - {name: a tiled product, given: {ptx.reloads: 60, ptx.bytes_per_fma: 0.5}, expect: {status: quiet}}
  - {name: a stream, given: {ptx.reloads: 1, ptx.bytes_per_fma: 8}, expect: {status: quiet}}
