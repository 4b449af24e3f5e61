// Sums, means, extremes and softmax. Quantized ones run in float.
#include "forge/delegate/lowering.h"

namespace tflite::forge::delegate {

void LowerReduction(Lowering& lowering, const Node& node, Reduction kind) {
  Value in = lowering.GetAsFloat(node.inputs[0]);
  const int64_t rank = in.shape.size();
  std::vector<char> reduced(rank);
  for (int64_t axis : lowering.Integers(node.inputs[1])) {
    if (rank && (axis < -rank || axis >= rank))
      return void(lowering.plan.failure = "an axis is out of range");
    if (rank) reduced[(axis + rank) % rank] = true;
  }
  const size_t results = lowering.Describe(node.outputs[0]).count();
  const float factor = node.code == kTfLiteBuiltinMean ? 1.f / (in.count() / results) : 1;
  lowering.DeferFloat(
      node.outputs[0], {1}, [=, &lowering](const Value& out, const Epilogue& epilogue) mutable {
        // Each pass reduces the innermost run of neighbouring axes that is left.
        size_t end = rank;
        do {
          while (end && (!reduced[end - 1] || in.shape[end - 1] == 1)) --end;
          size_t begin = end;
          while (begin && (reduced[begin - 1] || in.shape[begin - 1] == 1)) --begin;
          const size_t outer = Count(in.shape, 0, begin), count = Count(in.shape, begin, end),
                       inner = Count(in.shape, end);
          Value to = {kTfLiteFloat32, in.shape};
          std::fill(to.shape.begin() + begin, to.shape.begin() + end, 1);
          const bool is_last = to.count() == results && Count(to.shape, 0, begin);
          to = is_last ? out : lowering.New(to);
          lowering.plan.Add({in.ref, to.ref}, outer, in.count() / 2.,
                            [=, from = in.ref, to = to.ref, kernel = kernels->reduce[kind]](
                                size_t first, size_t last, size_t) {
                              kernel(last - first, count, inner,
                                     from.As<float>() + first * count * inner, is_last ? factor : 1,
                                     to.As<float>() + first * inner);
                            });
          in = to, end = begin;
        } while (in.ref.buffer != out.ref.buffer);
        if (!epilogue.IsEmpty()) AddEpilogue(lowering.plan, out, out, epilogue);
      });
}

void LowerSoftmax(Lowering& lowering, const Node& node) {
  const Value in = lowering.GetAsFloat(node.inputs[0]);
  const size_t columns = in.columns();
  const float beta = node.Options<TfLiteSoftmaxParams>().beta;
  Plan& plan = lowering.plan;
  lowering.DeferFloat(
      node.outputs[0], {columns, Epilogue::kClosed}, [=, &plan](const Value& out, const Epilogue&) {
        plan.Add({in.ref, out.ref}, in.count() / columns, 6. * in.count(),
                 [=, from = in.ref, to = out.ref](size_t begin, size_t end, size_t) {
                   kernels->softmax(end - begin, columns, from.As<float>() + begin * columns, beta,
                                    to.As<float>() + begin * columns);
                 });
        plan.AllowInPlace(in.ref, out.ref);
      });
}

}  // namespace tflite::forge::delegate
