id: huge_block
title: One allocation is huge
why: It needs that much memory in one piece.
limits:
  huge_block: {value: 1e9, unit: bytes, why: Few tensors are this large.}
detect:
  meter:
    when: block.bytes > limit.huge_block
    evidence: [block.bytes]
    message: "{{ block.bytes | show }} in one piece."
tests:
  - {name: huge, given: {block.bytes: 2e9}, expect: {status: measured, primary: huge_block}}
  - {name: small, given: {block.bytes: 10}, expect: {status: quiet}}
  - {name: not metered, given: {}, expect: {status: unknown}}
