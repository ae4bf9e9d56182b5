#include "shim/libraries/library_copy.h"

#include <memory>

#include "core/base/exported_symbols.h"
#include "core/base/loaded_objects.h"
#include "shim/loader/loader.h"

namespace cuvet {
namespace {

constinit std::atomic<const LibraryCopy*> copies = nullptr;

[[gnu::noinline]] const LibraryCopy* AddCopy(Library library, Address function) {
  const uint64_t unloads = UnloadCount();
  const std::optional<LoadedObject> object = ObjectAt(function);
  if (!object) return nullptr;
  auto copy = std::make_unique<LibraryCopy>(object->begin, object->end);
  const auto find = [&]<typename Function>(Function*& result, std::string_view name) {
    result = reinterpret_cast<Function*>(FindDefinitionIn(*object, name).address);
  };
  find(copy->get_stream, "cublasGetStream_v2");
  find(copy->get_pointer_mode, "cublasGetPointerMode_v2");
  find(copy->get_matmul, "cublasLtMatmulDescGetAttribute");
  decltype(&cublasLtGetVersion) get_version = nullptr;
  find(get_version, "cublasLtGetVersion");
  translate::blas::LayoutReader::GetAttribute get_layout = nullptr;
  find(get_layout, "cublasLtMatrixLayoutGetAttribute");
  copy->layouts = {get_layout, get_version != nullptr ? get_version() : 0};
  find(copy->get_rank_count, "ncclCommCount");
  find(copy->get_rank, "ncclCommUserRank");
  // NCCL may be linked into another library, whose name says nothing.
  copy->is_stub =
      library == Library::kNccl ? copy->get_rank_count == nullptr : !IsCopyOf(library, *object);
  // A library that is still there keeps its entry, by whose address cuFFT's plans are known.
  for (const LibraryCopy* old = copies.load(); old != nullptr; old = old->next) {
    if (old->begin == copy->begin && old->end == copy->end && old->is_stub == copy->is_stub &&
        old->get_stream == copy->get_stream && old->layouts.getter() == get_layout &&
        old->get_rank == copy->get_rank) {
      old->unloads = unloads;
      return old;
    }
  }
  copy->unloads = unloads;
  while (!copies.compare_exchange_weak(copy->next, copy.get())) {
  }
  return copy.release();
}

}  // namespace

[[gnu::hot]] const LibraryCopy* LibraryCopy::Of(Library library, const void* function) {
  const auto address = reinterpret_cast<Address>(function);
  const LibraryCopy* copy = copies.load(std::memory_order_acquire);
  while (copy != nullptr &&
         (address < copy->begin || address >= copy->end || copy->unloads != UnloadCount())) {
    copy = copy->next;
  }
  if (copy == nullptr) copy = AddCopy(library, address);
  return copy == nullptr || copy->is_stub ? nullptr : copy;
}

}  // namespace cuvet
