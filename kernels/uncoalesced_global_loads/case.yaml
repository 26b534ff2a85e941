version: 1
name: uncoalesced_global_loads
title: Threads that walk down a column
description: >-
  A row-major matrix is scaled with threadIdx.x on the rows. Moving it to the columns makes each warp dense.
gpu_model: A100  # the target where there is no GPU to ask
expected:
  detected_before: [uncoalesced_access]
  resolved_after: [uncoalesced_access]
  no_new_findings: true
