version: 1
id: debug_build
title: The kernel was compiled without optimisation
detect:
  ncu:
    when: >-
      first(mix.moves > limit.debug_moves and mix.generic_memory > limit.debug_generic,
      false if ops.ffma + ops.dfma >= limit.matmul_fma_share * 32 * inst.executed else unknown)
    waste: mix.moves
    evidence: [mix.moves, mix.generic_memory]
    message: "{{ mix.moves | percent }} of the instructions only move registers, and memory is reached by generic addresses."
why: >-
  nvcc -G turns device optimisation off. Such code is often ten times slower, and its counters say nothing of the
  release build.
actions:
  - {do: "Build without -G (in Visual Studio or CMake, as Release), and profile again. -lineinfo keeps source lines at no cost.", effort: low, risk: safe}
validate:
  - {fact: mix.moves, below: limit.debug_moves}
supersedes: ["*", dependency_stalls]  # named, so that it is in doubt while this rule is undecided
tests:
  - name: it outranks whatever else the counters say
    given: {mix.moves: 0.55, mix.generic_memory: 1, gmem.waste: 0.85, dram.util: 0.01, l1.util: 0.6, sm.util: 0.3}
    expect: {status: measured, saving: null, primary: debug_build}
  - {name: optimised code with generic pointers, given: {mix.moves: 0.05, mix.generic_memory: 1}, expect: {status: quiet}}
  - {name: a tiny kernel that mostly moves, given: {mix.moves: 0.4, mix.generic_memory: 0}, expect: {status: quiet}}
  - {name: dense multiply-adds, given: {ops.ffma: 16000, ops.dfma: 0, inst.executed: 1000}, expect: {status: quiet}}
  - {name: no opcodes, given: {inst.executed: 1000}, expect: {status: unknown}}
