version: 1
name: naive_vs_tiled_matmul
title: A matrix product without tiles
description: >-
  Each thread loads a whole row and column from global memory. Tiles in shared memory cut that by 16.
gpu_model: A100  # the target where there is no GPU to ask
expected:
  detected_before: [low_data_reuse]
  resolved_after: [low_data_reuse]
  no_new_findings: true
