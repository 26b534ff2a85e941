version: 1
id: excess_sectors
title: This access touches sectors that it does not need
kind: annotation
warning: Access
detect:
  ncu:
    when: line.sector_waste >= limit.line_waste
    message: "{{ line.sector_waste | percent(2) }} of this line's global sectors are excess."
why: A warp pays for every 32-byte sector that it touches.
tests:
  - {name: a stride of three, given: {line.sectors: 300, line.sectors_ideal: 100}, expect: {status: measured}}
  - {name: misaligned, given: {line.sectors: 500, line.sectors_ideal: 400}, expect: {status: quiet}}
  - {name: not collected, given: {}, expect: {status: unknown}}
