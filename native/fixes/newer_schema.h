// Reads the parts of a model file that 2.14's schema lacks, and that its verifier therefore skips.
#ifndef FORGE_FIXES_NEWER_SCHEMA_H_
#define FORGE_FIXES_NEWER_SCHEMA_H_

#include <cstdlib>

#include "forge/fixes/real_values.h"
#include "tensorflow/lite/allocation.h"
#include "tensorflow/lite/schema/schema_generated.h"

namespace tflite::forge {

constexpr int kBlockwiseDetails = 2, kCompositeOptions = 21;

// The offset of a table's field, from its number in the schema.
constexpr flatbuffers::voffset_t Field(int number) { return 4 + 2 * number; }

// The table in a union of `owner`, whose type is in field `number`. It is null unless it has this
// type, and it and its first `words` fields of four bytes lie within the file.
inline const flatbuffers::Table* UnionTable(const void* owner, int number, int type, int words,
                                            const Allocation* file) {
  const auto* outer = static_cast<const flatbuffers::Table*>(owner);
  // Without the file's bounds, the caller vouches for the model, as it does for its other tables.
  flatbuffers::Verifier bounds(
      file ? static_cast<const uint8_t*>(file->base()) : nullptr,
      file ? std::min<size_t>(file->bytes(), FLATBUFFERS_MAX_BUFFER_SIZE - 1) : 0);
  if (file && !(outer->VerifyField<uint8_t>(bounds, Field(number), 1) &&
                outer->VerifyOffset(bounds, Field(number + 1)))) {
    return nullptr;
  }
  if (outer->GetField<uint8_t>(Field(number), 0) != type) return nullptr;
  const auto* table = outer->GetPointer<const flatbuffers::Table*>(Field(number + 1));
  if (!table || !file) return table;
  bool is_inside = table->VerifyTableStart(bounds);
  for (int at = 0; is_inside && at < words; ++at) {
    is_inside = table->VerifyField<int32_t>(bounds, Field(at), 4);
  }
  return is_inside ? table : nullptr;
}

// Where a composite stores the index of its subgraph. Null if it names none, or the main one.
inline const char* DecompositionIndex(const Operator* composite, const Allocation* file) {
  const flatbuffers::Table* options = UnionTable(composite, 11, kCompositeOptions, 2, file);
  return options ? reinterpret_cast<const char*>(options->GetAddressOf(Field(1))) : nullptr;
}

// Gives the tensor its blocks, or returns what is wrong with them.
inline const char* ReadBlocks(const flatbuffers::Table* details, const TfLiteContext& context,
                              TfLiteTensor* tensor) {
  if (!details) return "its description is damaged";
  const Blocks blocks = {details->GetField<int32_t>(Field(0), 0),
                         details->GetField<int32_t>(Field(2), 0)};
  if (details->GetField<int32_t>(Field(1), 0) >= 0) return "zero points are not supported";
  if (details->CheckField(Field(3))) return "blocks over several axes are not supported";
  const auto is_dense_constant = [](const TfLiteTensor& it) {
    return it.allocation_type == kTfLiteMmapRo && !it.sparsity;
  };
  if (!is_dense_constant(*tensor) || (tensor->type != kInt2 && tensor->type != kTfLiteInt4)) {
    return "it must be an int2 or int4 constant";
  }
  const TfLiteIntArray& shape = *tensor->dims;
  if (blocks.size <= 0 || !shape.size || shape.data[shape.size - 1] % blocks.size) {
    return "the size of a block must divide its last axis";
  }
  size_t count = 1;
  for (int axis = 0; axis < shape.size; ++axis) count *= shape.data[axis];
  const TfLiteTensor* scales = static_cast<size_t>(blocks.scales) < context.tensors_size
                                   ? &context.tensors[blocks.scales]
                                   : nullptr;
  if (!scales || !is_dense_constant(*scales) || scales->type != kTfLiteFloat16 ||
      scales->bytes / 2 != count / blocks.size) {
    return "it needs a constant float16 scale for each block";
  }
  auto* owned = static_cast<Blocks*>(std::malloc(sizeof blocks));
  *owned = blocks;
  TfLiteQuantizationFree(&tensor->quantization);
  tensor->quantization = {kTfLiteBlockwiseQuantization, owned};
  tensor->params = {};
  return nullptr;
}

// Runs once all tensors of a subgraph exist, since the scales may come after their weights.
inline TfLiteStatus ParseBlocks(const SubGraph& graph, const Allocation* file,
                                TfLiteContext* context) {
  for (unsigned index = 0; index < graph.tensors()->size(); ++index) {
    const QuantizationParameters* stored = graph.tensors()->Get(index)->quantization();
    if (!stored || stored->details_type() != kBlockwiseDetails) continue;
    const flatbuffers::Table* details = UnionTable(stored, 4, kBlockwiseDetails, 3, file);
    if (const char* fault = ReadBlocks(details, *context, &context->tensors[index])) {
      context->ReportError(context, "Blockwise tensor %u is refused: %s.", index, fault);
      return kTfLiteError;
    }
  }
  return kTfLiteOk;
}

}  // namespace tflite::forge

#endif  // FORGE_FIXES_NEWER_SCHEMA_H_
