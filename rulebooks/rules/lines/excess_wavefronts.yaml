version: 1
id: excess_wavefronts
title: This access conflicts in shared-memory banks
kind: annotation
warning: Access
detect:
  ncu:
    when: line.wavefront_waste >= limit.line_waste
    message: >-
      {{ line.wavefront_waste | percent(2) }} of this line's shared wavefronts are bank conflicts
      ({{ line.conflict_ways | round(1) }}-way).
why: Threads that reach different words of one bank are served one after another.
tests:
  - {name: a column, given: {line.wavefronts: 3200, line.wavefronts_ideal: 100}, expect: {status: measured}}
  - {name: a row, given: {line.wavefronts: 100, line.wavefronts_ideal: 100}, expect: {status: quiet}}
  - {name: not collected, given: {}, expect: {status: unknown}}
