// Turns the nodes of a partition into the steps of a plan.
//
// A tensor's step is added only when something first needs its value. Until then the next operator
// can join that step's epilogue, or read through it, and so save a pass over memory.
#ifndef FORGE_DELEGATE_LOWERING_H_
#define FORGE_DELEGATE_LOWERING_H_

#include <array>
#include <map>
#include <optional>
#include <string>
#include <vector>

#include "forge/delegate/epilogue.h"
#include "forge/delegate/plan.h"
#include "forge/delegate/weights.h"
#include "tensorflow/lite/builtin_ops.h"
#include "tensorflow/lite/core/c/builtin_op_data.h"

namespace tflite::forge::delegate {

using Shape = std::vector<size_t>;

// The product of the sizes of the axes from `begin` up to `end`.
size_t Count(const Shape& shape, size_t begin = 0, size_t end = SIZE_MAX);
Range RangeOf(TfLiteFusedActivation activation);

// A dense array.
struct Value {
  TfLiteType type = kTfLiteFloat32;
  Shape shape;
  float scale = 1;
  int zero = 0;
  Ref ref = {};

  size_t count() const { return Count(shape); }
  size_t unit() const { return is_float() ? 4 : is_byte() ? 1 : 2; }
  size_t bytes() const { return count() * unit(); }
  size_t columns() const { return shape.empty() ? 1 : shape.back(); }
  bool is_float() const { return type == kTfLiteFloat32; }
  bool is_byte() const { return type == kTfLiteInt8 || type == kTfLiteUInt8; }
  bool IsStoredLike(const Value& other) const {
    return type == other.type && scale == other.scale && zero == other.zero;
  }
  // The stored values of an 8-bit type that lie in a range of real values.
  Range Stored(Range real) const;
};

struct Node {
  int code;
  Origin origin;
  std::vector<int> inputs, outputs;
  const void* options;

  // -1 if it is left out.
  int Input(size_t at) const { return at < inputs.size() ? inputs[at] : -1; }
  template <typename T>
  const T& Options() const {
    return *static_cast<const T*>(options);
  }
};

// Stands for a MUL of a tensor by its own LOGISTIC.
constexpr int kSiluCode = -1;

// What the delegate and all its partitions of one subgraph share.
struct Setting {
  TfLiteContext* context;
  std::shared_ptr<WeightsCache> cache;
  bool half_precision;
  // The input of each DEQUANTIZE or DENSIFY that unpacks a constant, by its result.
  std::map<int, int> packed_in;
  // The resource of each VAR_HANDLE, by its result.
  std::map<int, int> resources;
};

// A tensor that is another with zeros around it.
struct Padding {
  int source;
  Shape before;
};

// An 8-bit tensor that is a function of another, element by element.
struct Table {
  int source;
  std::array<uint8_t, 256> entries;
};

// Activations that are quantized while the model runs, with XNNPACK's parameters for each part.
struct Quantized {
  Ref values, parameters;
};

class Lowering {
 public:
  using Emit = std::function<void(const Value& out, const Epilogue&)>;

  struct Slot {
    Value value;
    // The nodes that read it, and one more if it leaves the partition.
    int uses = 0;
    // Adds the step that computes it. Empty once that is done.
    Emit emit;
    Origin origin;
    std::optional<Epilogue> epilogue;
    std::optional<Padding> padding;
    std::optional<Table> table;
    Ref as_float;
    std::map<size_t, Quantized> by_part_size;
  };

  Lowering(Plan& plan, const Setting& setting) : plan(plan), setting(setting) {}

  void Lower(std::vector<Node> nodes, const std::vector<int>& outputs);

  const TfLiteTensor& Tensor(int tensor) const { return setting.context->tensors[tensor]; }
  bool IsConstant(int tensor) const;
  Weights WeightsOf(int tensor) const;
  std::vector<float> Reals(int constant) const;
  std::vector<int64_t> Integers(int parameter) const;
  Slot& operator[](int tensor) { return slots_[tensor]; }

  // Only the type and the shape.
  Value Describe(int tensor) const;
  Value Get(int tensor);
  Value GetAsFloat(int tensor);
  Value New(Value like);

  void Define(int tensor, Ref ref);
  // Defines a tensor as a new temporary.
  Value Result(int tensor);
  Slot& Defer(int tensor, Emit emit);
  // `emit` computes floats, which are then quantized if the tensor is.
  void DeferFloat(int tensor, const Epilogue& epilogue, Emit emit);
  // The epilogue of a tensor whose step is yet to be added, if only the current node reads it.
  Epilogue* Open(int tensor);
  // Makes the step of such a tensor compute `to` instead.
  void Pass(int from, int to);

  Plan& plan;
  const Setting& setting;

 private:
  void FindSilus(std::vector<Node>& nodes);
  void LowerNode(const Node& node);

  std::map<int, Slot> slots_;
};

// One axis of a copy. The strides count bytes.
struct Axis {
  size_t size;
  ptrdiff_t from, to;
};

// Steps that several kinds of operator use.
void AddCopy(Plan& plan, Ref from, Ref to, size_t bytes, std::vector<Axis> axes = {});
// From float to any other type, or back.
void AddConversion(Plan& plan, const Value& from, const Value& to);
void AddEpilogue(Plan& plan, const Value& from, const Value& to, const Epilogue& epilogue);
Value Broadcast(Lowering& lowering, const Value& from, const Shape& to);

// elementwise.cc
void LowerBinary(Lowering&, const Node&, Binary);
void LowerUnary(Lowering&, const Node&, Function);
void LowerClamp(Lowering&, const Node&, Range);
void LowerLeakyRelu(Lowering&, const Node&);
void LowerConversion(Lowering&, const Node&);
// products.cc
void LowerConvolution(Lowering&, const Node&);
void LowerTransposedConvolution(Lowering&, const Node&);
void LowerDense(Lowering&, const Node&);
void LowerBatchMatmul(Lowering&, const Node&);
// windows.cc
void LowerDepthwise(Lowering&, const Node&);
void LowerPool(Lowering&, const Node&);
// reductions.cc
void LowerReduction(Lowering&, const Node&, Reduction);
void LowerSoftmax(Lowering&, const Node&);
// resizing.cc
void LowerResizeBilinear(Lowering&, const Node&);
void LowerResizeNearest(Lowering&, const Node&);
// movements.cc
void LowerReshape(Lowering&, const Node&);
void LowerTranspose(Lowering&, const Node&);
void LowerSlice(Lowering&, const Node&);
void LowerSplit(Lowering&, const Node&);
void LowerJoin(Lowering&, const Node&);
void LowerPad(Lowering&, const Node&);
void LowerBlockShuffle(Lowering&, const Node&);
void LowerRepeat(Lowering&, const Node&);
// variables.cc
void LowerRead(Lowering&, const Node&);
void LowerAssign(Lowering&, const Node&);

}  // namespace tflite::forge::delegate

#endif  // FORGE_DELEGATE_LOWERING_H_
