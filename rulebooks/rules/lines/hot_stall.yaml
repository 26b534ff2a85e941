version: 1
id: hot_stall
title: Warps spend much of their time at this instruction
kind: annotation
warning: Stall
detect:
  ncu:
    when: line.sample_share >= limit.line_samples
    message: >-
      {{ line.sample_share | percent(1) }} of all warp samples are here{% if line.stall_reason %}, mostly
      {{ line.stall_reason }}{% endif %}.
why: A sample marks the instruction that could not issue. What it waits for is usually an earlier one.
tests:
  - {name: hot, given: {line.samples: 30, launch.samples: 100}, expect: {status: measured}}
  - {name: cold, given: {line.samples: 3, launch.samples: 100}, expect: {status: quiet}}
  - {name: no samples at all, given: {line.samples: 0, launch.samples: 0}, expect: {status: unknown}}
