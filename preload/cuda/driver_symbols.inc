/* The functions that each CUDA release added to libcuda, less their leading "cu".
 * Written by scripts/driver_symbols.py; do not edit.
 *
 * After 11.7, a function is under the first release whose cuda.h declares it. Up to 11.7,
 * the dates are those of cudaTypedefs.h, and some may be too early. */
DEBUT("10.0", "410",
      "DestroyExternalMemory DestroyExternalSemaphore DeviceGetLuid "
      "ExternalMemoryGetMappedBuffer ExternalMemoryGetMappedMipmappedArray "
      "GraphAddChildGraphNode GraphAddDependencies GraphAddEmptyNode GraphAddHostNode "
      "GraphAddKernelNode GraphAddMemcpyNode GraphAddMemsetNode GraphChildGraphNodeGetGraph "
      "GraphClone GraphCreate GraphDestroy GraphDestroyNode GraphExecDestroy GraphGetEdges "
      "GraphGetNodes GraphGetRootNodes GraphHostNodeGetParams GraphHostNodeSetParams "
      "GraphInstantiate GraphKernelNodeGetParams GraphKernelNodeSetParams GraphLaunch "
      "GraphMemcpyNodeGetParams GraphMemcpyNodeSetParams GraphMemsetNodeGetParams "
      "GraphMemsetNodeSetParams GraphNodeFindInClone GraphNodeGetDependencies "
      "GraphNodeGetDependentNodes GraphNodeGetType GraphRemoveDependencies ImportExternalMemory "
      "ImportExternalSemaphore LaunchHostFunc SignalExternalSemaphoresAsync StreamBeginCapture "
      "StreamEndCapture StreamIsCapturing WaitExternalSemaphoresAsync ")
DEBUT("10.1", "418",
      "GraphExecKernelNodeSetParams StreamBeginCapture_v2 StreamGetCaptureInfo "
      "ThreadExchangeStreamCaptureMode ")
DEBUT("10.2", "440",
      "DeviceGetNvSciSyncAttributes GraphExecHostNodeSetParams GraphExecMemcpyNodeSetParams "
      "GraphExecMemsetNodeSetParams GraphExecUpdate MemAddressFree MemAddressReserve MemCreate "
      "MemExportToShareableHandle MemGetAccess MemGetAllocationGranularity "
      "MemGetAllocationPropertiesFromHandle MemImportFromShareableHandle MemMap MemRelease "
      "MemSetAccess MemUnmap OccupancyAvailableDynamicSMemPerBlock ")
DEBUT("11.0", "450",
      "CtxResetPersistingL2Cache DevicePrimaryCtxRelease_v2 DevicePrimaryCtxReset_v2 "
      "DevicePrimaryCtxSetFlags_v2 FuncGetModule GraphInstantiate_v2 "
      "GraphKernelNodeCopyAttributes GraphKernelNodeGetAttribute GraphKernelNodeSetAttribute "
      "MemRetainAllocationHandle StreamCopyAttributes StreamGetAttribute StreamSetAttribute ")
DEBUT("11.1", "455",
      "ArrayGetSparseProperties DeviceGetTexture1DLinearMaxWidth EventRecordWithFlags "
      "GraphAddEventRecordNode GraphAddEventWaitNode GraphEventRecordNodeGetEvent "
      "GraphEventRecordNodeSetEvent GraphEventWaitNodeGetEvent GraphEventWaitNodeSetEvent "
      "GraphExecChildGraphNodeSetParams GraphExecEventRecordNodeSetEvent "
      "GraphExecEventWaitNodeSetEvent GraphUpload IpcOpenMemHandle_v2 MemMapArrayAsync "
      "MipmappedArrayGetSparseProperties ")
DEBUT("11.2", "460",
      "ArrayGetPlane DeviceGetDefaultMemPool DeviceGetMemPool DeviceSetMemPool "
      "GraphAddExternalSemaphoresSignalNode GraphAddExternalSemaphoresWaitNode "
      "GraphExecExternalSemaphoresSignalNodeSetParams "
      "GraphExecExternalSemaphoresWaitNodeSetParams GraphExternalSemaphoresSignalNodeGetParams "
      "GraphExternalSemaphoresSignalNodeSetParams GraphExternalSemaphoresWaitNodeGetParams "
      "GraphExternalSemaphoresWaitNodeSetParams MemAllocAsync MemAllocFromPoolAsync MemFreeAsync "
      "MemPoolCreate MemPoolDestroy MemPoolExportPointer MemPoolExportToShareableHandle "
      "MemPoolGetAccess MemPoolGetAttribute MemPoolImportFromShareableHandle "
      "MemPoolImportPointer MemPoolSetAccess MemPoolSetAttribute MemPoolTrimTo ")
DEBUT("11.3", "465",
      "FlushGPUDirectRDMAWrites GetProcAddress GraphDebugDotPrint GraphReleaseUserObject "
      "GraphRetainUserObject StreamGetCaptureInfo_v2 StreamUpdateCaptureDependencies "
      "UserObjectCreate UserObjectRelease UserObjectRetain ")
DEBUT("11.4", "470",
      "CtxCreate_v3 CtxGetExecAffinity DeviceGetExecAffinitySupport DeviceGetGraphMemAttribute "
      "DeviceGetUuid_v2 DeviceGraphMemTrim DeviceSetGraphMemAttribute GraphAddMemAllocNode "
      "GraphAddMemFreeNode GraphInstantiateWithFlags GraphMemAllocNodeGetParams "
      "GraphMemFreeNodeGetParams ")
DEBUT("11.6", "510",
      "ArrayGetMemoryRequirements GraphNodeGetEnabled GraphNodeSetEnabled "
      "MipmappedArrayGetMemoryRequirements ")
DEBUT("11.7", "515",
      "GraphAddBatchMemOpNode GraphBatchMemOpNodeGetParams GraphBatchMemOpNodeSetParams "
      "GraphExecBatchMemOpNodeSetParams MemGetHandleForAddressRange ModuleGetLoadingMode "
      "StreamBatchMemOp_v2 StreamWaitValue32_v2 StreamWaitValue64_v2 StreamWriteValue32_v2 "
      "StreamWriteValue64_v2 ")
DEBUT("11.8", "520",
      "LaunchKernelEx OccupancyMaxActiveClusters OccupancyMaxPotentialClusterSize ")
DEBUT("12.0", "525",
      "CtxGetId GetProcAddress_v2 GraphAddKernelNode_v2 GraphExecGetFlags "
      "GraphExecKernelNodeSetParams_v2 GraphExecUpdate_v2 GraphInstantiateWithParams "
      "GraphKernelNodeGetParams_v2 GraphKernelNodeSetParams_v2 KernelGetAttribute "
      "KernelGetFunction KernelSetAttribute KernelSetCacheConfig LibraryGetGlobal "
      "LibraryGetKernel LibraryGetManaged LibraryGetModule LibraryGetUnifiedFunction "
      "LibraryLoadData LibraryLoadFromFile LibraryUnload StreamGetId TensorMapEncodeIm2col "
      "TensorMapEncodeTiled TensorMapReplaceAddress ")
DEBUT("12.1", "530",
      "CoredumpGetAttribute CoredumpGetAttributeGlobal CoredumpSetAttribute "
      "CoredumpSetAttributeGlobal CtxSetFlags MulticastAddDevice MulticastBindAddr "
      "MulticastBindMem MulticastCreate MulticastGetGranularity MulticastUnbind ")
DEBUT("12.2", "535",
      "GraphAddNode GraphExecNodeSetParams GraphNodeSetParams MemAdvise_v2 MemPrefetchAsync_v2 ")
DEBUT("12.3", "545",
      "FuncGetName GraphAddDependencies_v2 GraphAddNode_v2 GraphConditionalHandleCreate "
      "GraphGetEdges_v2 GraphNodeGetDependencies_v2 GraphNodeGetDependentNodes_v2 "
      "GraphRemoveDependencies_v2 KernelGetName StreamBeginCaptureToGraph "
      "StreamGetCaptureInfo_v3 StreamUpdateCaptureDependencies_v2 ")
DEBUT("12.4", "550",
      "CtxFromGreenCtx CtxGetDevResource DevResourceGenerateDesc DevSmResourceSplitByCount "
      "DeviceGetDevResource DeviceRegisterAsyncNotification DeviceUnregisterAsyncNotification "
      "FuncGetParamInfo FuncIsLoaded FuncLoad GreenCtxCreate GreenCtxDestroy "
      "GreenCtxGetDevResource GreenCtxRecordEvent GreenCtxWaitEvent KernelGetParamInfo "
      "LibraryEnumerateKernels LibraryGetKernelCount ModuleEnumerateFunctions "
      "ModuleGetFunctionCount StreamGetGreenCtx ")
DEBUT("12.5", "555",
      "CtxCreate_v4 CtxRecordEvent CtxWaitEvent GreenCtxStreamCreate KernelGetLibrary "
      "StreamGetCtx_v2 ")
DEBUT("12.8", "570",
      "CheckpointProcessCheckpoint CheckpointProcessGetRestoreThreadId CheckpointProcessGetState "
      "CheckpointProcessLock CheckpointProcessRestore CheckpointProcessUnlock "
      "EventElapsedTime_v2 MemBatchDecompressAsync Memcpy3DBatchAsync MemcpyBatchAsync "
      "StreamGetDevice TensorMapEncodeIm2colWide ")
DEBUT("12.9", "575",
      "LogsCurrent LogsDumpToFile LogsDumpToMemory LogsRegisterCallback LogsUnregisterCallback ")
DEBUT("13.0", "580",
      "CtxGetDevice_v2 CtxSynchronize_v2 DeviceGetHostAtomicCapabilities "
      "DeviceGetP2PAtomicCapabilities GreenCtxGetId MemDiscardAndPrefetchBatchAsync "
      "MemDiscardBatchAsync MemGetDefaultMemPool MemGetMemPool MemPrefetchBatchAsync "
      "MemSetMemPool Memcpy3DBatchAsync_v2 MemcpyBatchAsync_v2 ")
DEBUT("13.1", "590",
      "DevSmResourceSplit GraphExecGetId GraphGetId GraphNodeGetContainingGraph "
      "GraphNodeGetLocalId GraphNodeGetToolsId MulticastBindAddr_v2 MulticastBindMem_v2 "
      "StreamGetDevResource ")
DEBUT("13.2", "595",
      "CoredumpDeregisterCompleteCallback CoredumpDeregisterStartCallback "
      "CoredumpRegisterCompleteCallback CoredumpRegisterStartCallback FuncGetParamCount "
      "GraphNodeGetParams KernelGetParamCount LaunchHostFunc_v2 Memcpy3DWithAttributesAsync "
      "MemcpyWithAttributesAsync StreamBeginCaptureToCig StreamEndCaptureToCig ")
DEBUT("13.3", "610",
      "LogicalEndpointAddDevice LogicalEndpointBindAddr LogicalEndpointBindMem "
      "LogicalEndpointCreate LogicalEndpointDestroy LogicalEndpointExport "
      "LogicalEndpointGetLimits LogicalEndpointIdRelease LogicalEndpointIdReserve "
      "LogicalEndpointImport LogicalEndpointQuery LogicalEndpointUnbind "
      "StreamBeginRecaptureToGraph ")
DEBUT("13.4", "615",
      "CheckpointOperationComplete DeviceGetCliqueCount DeviceGetCliqueInfo "
      "DeviceGetFabricClusterUuid GraphAddNode_v3 GraphNodeSetParams_v2 MemGetLocationInfo ")
DEBUT("13.5", "620",
      "FabricCpyBatchAsync TensorMapSetAllocationClass ")
