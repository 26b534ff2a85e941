version: 1
name: fp64_literals
title: Literals that make float code double
description: >-
  Literals without an f promote the arithmetic to FP64, which most GPUs run at 1/64 of the FP32 rate.
gpu_model: L4  # the target where there is no GPU to ask
expected:
  detected_before: [fp64_bound]
  resolved_after: [fp64_bound]
  no_new_findings: true
