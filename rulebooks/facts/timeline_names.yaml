# What the names in a trace mean, as regular expressions. A later rulebook adds to these lists.
version: 1
patterns:
  # Operators, annotations, NVTX ranges and Python calls
  step: ['^ProfilerStep#\d+', '(?i:^(train(ing)?[ _])?(step|iter|iteration)([ _#:=-]*\d+)?$)']
  input:
    - '^enumerate\((DataLoader|DataPipe)\)'
    - 'dataloader\.py\(\d+\): (__next__|__iter__)$'
    - '(?i:^(## )?(data[ _]?load(ing|er)?|(load|get|next|fetch)[ _]?(batch|data))( ##)?$)'
    - 'train_dataloader_next'
  checkpoint: ['serialization\.py\(\d+\): save$', '^torch\.save$', '(?i:save_?checkpoint|^checkpoint$)', ': save_pretrained$']
  compile:
    - '\(dynamo_timed\)$|^_compile\.|^entire_frame_compile|^backend_compile|^compile_fx'
    - 'convert_frame\.py\(\d+\): _compile$|compiler\.py\(\d+\): compile$'
  startup: ['(?i:module loading|function loading)', '__init__\.py\(\d+\): _lazy_init$', '^ncclCommInit|^MPI_Init']
  optimizer_step: ['^Optimizer\.step#', '(?i:^(## )?optimizer([._ ]step)?( ##)?$)']
  optimizer: ['^Optimizer\.(step|zero_grad)#', '(?i:^(## )?optimizer([._ ]step)?( ##)?$)']
  backward: ['^autograd::engine::evaluate_function|Backward\d*$', '(?i:^(## )?backward( ##)?$)', '\.py\(\d+\): backward$']
  forward: ['(?i:^(## )?forward( ##)?$)', '^(DistributedDataParallel|FullyShardedDataParallel)\.forward', '^nn\.Module: ']
  host_communication: ['^gloo:', '^MPI_(Send|Recv|Wait|Barrier|All|Bcast|Reduce|Gather|Scatter)', '^c10d::barrier']
  library_frame:
    - '^<|^nn\.Module: |site-packages|dist-packages|/lib/python'
    - '^(torch\w*|triton|transformers|numpy|typing|threading|contextlib|runpy|multiprocessing|importlib|queue)[/.\\]'
  # Calls of the CUDA or HIP API
  sync_call: ['^(cuda|cu|hip)(Device|Stream|Event|Ctx|Thread)Synchronize']
  copy_call: ['^(cuda|cu|hip)Memcpy']
  launch_call: ['^(cuda|cu|hip)\w*Launch(Cooperative)?Kernel']
  graph_call: ['^(cuda|cu|hip)GraphLaunch']
  allocation_call: ['^(cuda|hip)(Malloc|Free)(Async|Managed)?(_v\d+)?$', '^cuMem(Alloc|Free|Create|Map|Unmap|Release|SetAccess)(_v2)?$']
  pinning_call: ['^(cuda|cuMem|hip)(Host(Alloc|Malloc|Register|Unregister|Free)|MallocHost|FreeHost)']
  # Kernels and copies
  upload: ['HtoD|HostToDevice']
  download: ['DtoH|DeviceToHost']
  pageable: [Pageable]
  communication: ['^(_Z\d+)?([nr]ccl|mscclKernel)', '(?i:all_?reduce|all_?gather|reduce_?scatter|all_?to_?all)', 'cross_device_reduce|nvshmem|deep_ep::|ep::in(ter|tra)node']
  elementwise: ['elementwise_kernel']
  fp32_product: ['sgemm|scudnn|_ffma|implicit_convolve|wgrad_alg\d_engine<float|dgrad\w{0,40}_engine<float']
  tensor_product: ['tensorop|[sh](884|1688|16816)|tf32|wmma']
