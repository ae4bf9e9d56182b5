// Tensors inside a framework's block.
#include "tests/e2e/scenarios/resources.h"
#include "tests/e2e/scenarios/scenario.h"
#include "tests/e2e/scenarios/torch_cache.h"

namespace cuvet::scenarios {

__global__ void SetTensor(char* tensor) { *tensor = 1; }
__global__ void AddTensors(char* either, char* other) { *other = *either; }

MISTAKE(CopyIntoTheNextTensor, .error = "copy-out-of-bounds",
        .says = {"512 bytes past the end of dst"}) {
  char* block = Device(kGranule);
  char* tensor = MakeTensor(block + 512, 1024);
  MakeTensor(block + 1536, 1024);
  BUG(cudaMemcpy(tensor, Pageable(kPage), fixed ? 1024 : 1536, kUpload));
}

MISTAKE(FillFreedTensor, .warning = "use-after-free", .says = {"a tensor that was freed"}) {
  char* tensor = MakeTensor(Device(kGranule), 1024);
  if (!fixed) FreeTensor(tensor);
  BUG(cudaMemset(tensor + 8, 0, 8));
}

CORRECT(CopyAWholeBlock) {
  char* block = Device(kPage);
  FreeTensor(MakeTensor(block, 512));
  OK(cudaMemcpy(Pageable(kPage), block, kPage, kDownload));
}

CORRECT(TensorsGoWithTheirBlock) {
  char* block = Device(kGranule);
  FreeTensor(MakeTensor(block, 512));
  OK(cudaFree(block));
  OK(cudaMemset(Device(kGranule), 0, 1024));
}

MISTAKE(LaunchWithFreedTensor, .warning = "launch-freed-argument", .says = {"a freed tensor"},
        .options = "bounds=1") {
  char* tensor = MakeTensor(Device(kGranule), 1024);
  if (!fixed) FreeTensor(tensor);
  BUG_LAUNCH(SetTensor<<<1, 1>>>(tensor));
}

CORRECT(FreedTensorIsOnlyEvidenceByDefault) {
  char* tensor = MakeTensor(Device(kGranule), 1024);
  FreeTensor(tensor);
  OK_LAUNCH(SetTensor<<<1, 1>>>(tensor));
}

MISTAKE(ReplayAfterTensorWasReplaced, .warning = "graph-use-after-free",
        .says = {"a tensor that was freed"}) {
  char* block = Device(kGranule);
  char* workspace = MakeTensor(block, 1024);
  const cudaStream_t stream = CapturingStream();
  char* of_pool = MakeTensor(block + kPage, 1024);
  OK_LAUNCH(AddTensors<<<1, 1, 0, stream>>>(workspace, of_pool));
  const cudaGraphExec_t graph = EndCapture(stream);
  FreeTensor(of_pool);
  OK(cudaGraphLaunch(graph, stream));
  OK(cudaMemsetAsync(of_pool, 0, 2048, stream));
  if (!fixed) {
    FreeTensor(workspace);
    MakeTensor(block, 1024);
  }
  BUG(cudaGraphLaunch(graph, stream));
}

MISTAKE(TensorReusedBesideItsLastUse, .warning = "stream-race",
        .says = {"new tensor", "record_stream"}, .options = "stream_order=1") {
  char* block = Device(kGranule);
  const cudaStream_t own = Stream();
  const cudaStream_t side = Stream();
  char* old = MakeTensor(block, 2048);
  OK_LAUNCH(AddTensors<<<1, 1, 0, side>>>(old, old));
  if (fixed) OK(cudaStreamSynchronize(side));
  FreeTensor(old);
  BUG(cudaMemsetAsync(MakeTensor(block + 1024, 512), 0, 512, own));
}

MISTAKE(KernelOnTensorThatIsBeingFilled, .warning = "stream-race", .says = {"wait_stream"},
        .options = "stream_order=1") {
  char* tensor = MakeTensor(Device(kGranule) + 512, 1024);
  const cudaStream_t side = Stream();
  // Half of the tensor is a view, which the kernel may not touch.
  OK(cudaMemsetAsync(tensor, 0, fixed ? 512 : 1000, Stream()));
  BUG_LAUNCH(AddTensors<<<1, 1, 0, side>>>(tensor + 512, tensor + 513));
}

MISTAKE(FillJustBeforeACapture, .warning = "stream-race", .options = "stream_order=1") {
  char* tensor = MakeTensor(Device(kGranule), 512);
  const cudaStream_t stream = Stream();
  const cudaStream_t other = Stream();
  OK(cudaMemsetAsync(tensor, 0, 8, stream));
  if (fixed) {
    OK(cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal));
    EndCapture(stream);
  }
  BUG(cudaMemsetAsync(tensor, 1, 8, other));
}

CORRECT(TwoKernelsMayOnlyReadATensor, .options = "stream_order=1") {
  char* block = Device(kGranule);
  char* shared = MakeTensor(block, 512);
  OK_LAUNCH(AddTensors<<<1, 1, 0, Stream()>>>(shared, MakeTensor(block + 1024, 512)));
  OK_LAUNCH(AddTensors<<<1, 1, 0, Stream()>>>(shared, MakeTensor(block + 2048, 512)));
}

}  // namespace cuvet::scenarios
