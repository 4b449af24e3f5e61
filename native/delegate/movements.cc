// Operators that only move values. Each is a view of its input, or a few strided copies.
#include <cstring>

#include "forge/delegate/lowering.h"

namespace tflite::forge::delegate {
namespace {

// The innermost two axes of a copy, which a kernel handles.
struct Plane {
  size_t bytes;
  Axis columns, rows;
  xnn_transposec_ukernel_fn transpose;

  void Copy(const char* from, char* to) const {
    if (!transpose)
      return kernels->copy_runs(columns.size, bytes, from, columns.from, to, columns.to);
    // In strips, so that what is read stays in the cache until its lines are used up.
    for (size_t at = 0; at < columns.size; at += 64, from += 64 * columns.from, to += 64 * bytes) {
      transpose(from, to, columns.from, rows.to, rows.size,
                std::min<size_t>(64, columns.size - at));
    }
  }

  void Copy(const Axis* axes, size_t count, const char* from, char* to) const {
    if (!count) return Copy(from, to);
    for (size_t left = axes->size; left; --left, from += axes->from, to += axes->to)
      Copy(axes + 1, count - 1, from, to);
  }
};

// The axes of a copy from one dense array to another of at least its rank.
std::vector<Axis> AxesOf(const Shape& sizes, const Value& from, const Value& to) {
  std::vector<Axis> axes;
  for (size_t axis = 0; axis < sizes.size(); ++axis) {
    axes.push_back({sizes[axis], ptrdiff_t(Count(from.shape, axis + 1) * from.unit()),
                    ptrdiff_t(Count(to.shape, axis + 1) * to.unit())});
  }
  return axes;
}

// Defines a tensor as the elements that `axes` visit in turn. Their `to` strides are ignored.
void Gather(Lowering& lowering, int tensor, Ref from, std::vector<Axis> axes) {
  const size_t unit = lowering.Describe(tensor).unit();
  ptrdiff_t stride = unit;
  bool is_view = true;
  for (auto axis = axes.rbegin(); axis != axes.rend(); ++axis) {
    axis->to = stride;
    stride *= axis->size;
    is_view &= axis->size == 1 || axis->from == axis->to;
  }
  if (is_view) return lowering.Define(tensor, from);
  AddCopy(lowering.plan, from, lowering.Result(tensor).ref, unit, std::move(axes));
}

size_t Normalized(int64_t axis, size_t rank) { return axis < 0 ? axis + rank : axis; }

Value StoredLike(Lowering& lowering, int tensor, Value like) {
  const Value described = lowering.Describe(tensor);
  if (described.IsStoredLike(like)) return lowering.Get(tensor);
  like.shape = described.shape;
  const Value floats = lowering.GetAsFloat(tensor), converted = lowering.New(like);
  AddConversion(lowering.plan, floats, converted);
  return converted;
}

}  // namespace

void AddCopy(Plan& plan, Ref from, Ref to, size_t bytes, std::vector<Axis> given) {
  // Merge the axes that continue one another, from the innermost outwards.
  std::vector<Axis> axes;
  double total = bytes;
  for (auto axis = given.rbegin(); axis != given.rend(); ++axis) {
    total *= axis->size;
    const Axis inner = axes.empty() ? Axis{bytes, 1, 1} : axes.front();
    const ptrdiff_t size = inner.size;
    if (axis->size == 1 || (axis->from == inner.from * size && axis->to == inner.to * size)) {
      (axes.empty() ? bytes : axes.front().size) *= axis->size;
    } else {
      axes.insert(axes.begin(), *axis);
    }
  }
  if (!total) return;
  if (axes.empty()) {
    return plan.Add({from, to}, bytes, total / 8, [=](size_t begin, size_t end, size_t) {
      std::memcpy(to.As() + begin, from.As() + begin, end - begin);
    });
  }
  Plane plane = {bytes, axes.back(), {}, nullptr};
  axes.pop_back();
  const xnn_transpose_config& config = *xnn_init_transpose_config();
  for (auto axis = axes.begin(); axis != axes.end(); ++axis) {
    if ((bytes == 1 || bytes == 2 || bytes == 4) && axis->from == ptrdiff_t(bytes) &&
        axis->to > 0 && plane.columns.to == ptrdiff_t(bytes) && plane.columns.from > 0) {
      plane.transpose = (bytes == 1   ? config.x8
                         : bytes == 2 ? config.x16
                                      : config.x32)
                            .const_size_ukernel;
      plane.rows = *axis;
      axes.erase(axis);
      break;
    }
  }
  // A long loop in the kernel saves calls.
  if (!plane.transpose && !axes.empty() && plane.columns.size < 8 &&
      axes.back().size > plane.columns.size) {
    std::swap(axes.back(), plane.columns);
  }
  const Axis outer = axes.empty() ? plane.columns : axes.front();
  plan.Add({from, to}, outer.size, total / std::min<size_t>(bytes, 8),
           [=](size_t begin, size_t end, size_t) {
             const char* source = from.As() + ptrdiff_t(begin) * outer.from;
             char* target = to.As() + ptrdiff_t(begin) * outer.to;
             if (axes.empty()) {
               Plane part = plane;
               part.columns.size = end - begin;
               return part.Copy(source, target);
             }
             for (; begin < end; ++begin, source += outer.from, target += outer.to) {
               plane.Copy(axes.data() + 1, axes.size() - 1, source, target);
             }
           });
}

Value Broadcast(Lowering& lowering, const Value& from, const Shape& to) {
  Value in = from, out = from;
  out.shape = to;
  if (in.count() == out.count()) return out;
  in.shape.insert(in.shape.begin(), to.size() - in.shape.size(), 1);
  std::vector<Axis> axes = AxesOf(to, in, out);
  for (size_t axis = 0; axis < to.size(); ++axis) axes[axis].from *= in.shape[axis] != 1;
  out = lowering.New(out);
  AddCopy(lowering.plan, in.ref, out.ref, in.unit(), std::move(axes));
  return out;
}

void LowerReshape(Lowering& lowering, const Node& node) {
  if (lowering.Open(node.inputs[0])) return lowering.Pass(node.inputs[0], node.outputs[0]);
  lowering.Define(node.outputs[0], lowering.Get(node.inputs[0]).ref);
}

void LowerTranspose(Lowering& lowering, const Node& node) {
  const Value in = lowering.Get(node.inputs[0]);
  const std::vector<Axis> plain = AxesOf(in.shape, in, in);
  std::vector<Axis> axes;
  std::vector<char> seen(plain.size());
  for (int64_t given : lowering.Integers(node.inputs[1])) {
    const size_t axis = Normalized(given, plain.size());
    if (axis >= plain.size() || seen[axis]++)
      return void(lowering.plan.failure = "the axes are not a permutation");
    axes.push_back(plain[axis]);
  }
  Gather(lowering, node.outputs[0], in.ref, axes);
}

void LowerSlice(Lowering& lowering, const Node& node) {
  const Value in = lowering.Get(node.inputs[0]);
  const Shape shape = lowering.Describe(node.outputs[0]).shape;
  const std::vector<int64_t> begins = lowering.Integers(node.inputs[1]);
  const bool is_strided = node.code == kTfLiteBuiltinStridedSlice;
  const auto options =
      is_strided ? node.Options<TfLiteStridedSliceParams>() : TfLiteStridedSliceParams{};
  const std::vector<int64_t> steps =
      is_strided ? lowering.Integers(node.inputs[3]) : std::vector<int64_t>();
  std::vector<Axis> axes = AxesOf(in.shape, in, in);
  Ref from = in.ref;
  // The sizes are those that the node's own kernel found.
  for (size_t axis = 0, kept = 0; axis < axes.size(); ++axis) {
    const bool is_given = axis < begins.size(),
               is_dropped = is_given && options.shrink_axis_mask >> axis & 1;
    const int64_t size = in.shape[axis], step = axis < steps.size() ? steps[axis] : 1;
    int64_t begin = is_given ? begins[axis] : 0;
    if (is_strided) {
      begin = std::clamp<int64_t>(begin < 0 ? begin + size : begin, -(step < 0), size - (step < 0));
      if (options.begin_mask >> axis & 1) begin = step > 0 ? 0 : size - 1;
    }
    axes[axis].size = is_dropped || kept == shape.size() ? 1 : shape[kept++];
    const int64_t last = begin + (int64_t(axes[axis].size) - 1) * step;
    if (std::min(begin, last) < 0 || std::max(begin, last) >= size)
      return void(lowering.plan.failure = "a slice is out of range");
    from = from + begin * axes[axis].from;
    axes[axis].from *= step;
  }
  Gather(lowering, node.outputs[0], from, axes);
}

void LowerSplit(Lowering& lowering, const Node& node) {
  const bool is_even = node.code == kTfLiteBuiltinSplit,
             drops_axis = node.code == kTfLiteBuiltinUnpack;
  const Value in = lowering.Get(node.inputs[is_even]);
  const int64_t given = drops_axis ? node.Options<TfLiteUnpackParams>().axis
                                   : lowering.Integers(node.inputs[is_even ? 0 : 2])[0];
  const size_t outer = Count(in.shape, 0, Normalized(given, in.shape.size())), unit = in.unit();
  Ref from = in.ref;
  for (int output : node.outputs) {
    const size_t run = lowering.Describe(output).count() / outer;
    Gather(lowering, output, from,
           {{outer, ptrdiff_t(in.bytes() / outer), 0}, {run, ptrdiff_t(unit), 0}});
    from = from + run * unit;
  }
}

void LowerJoin(Lowering& lowering, const Node& node) {
  const int given = node.code == kTfLiteBuiltinPack
                        ? node.Options<TfLitePackParams>().axis
                        : node.Options<TfLiteConcatenationParams>().axis;
  const Value out = lowering.Result(node.outputs[0]);
  const size_t outer = Count(out.shape, 0, Normalized(given, out.shape.size()));
  Ref to = out.ref;
  for (int input : node.inputs) {
    const Value in = StoredLike(lowering, input, out);
    const ptrdiff_t run = in.bytes() / outer;
    AddCopy(lowering.plan, in.ref, to, run, {{outer, run, ptrdiff_t(out.bytes() / outer)}});
    to = to + run;
  }
}

void LowerPad(Lowering& lowering, const Node& node) {
  const Value in = lowering.Get(node.inputs[0]), described = lowering.Describe(node.outputs[0]);
  const std::vector<int64_t> pairs = lowering.Integers(node.inputs[1]);
  Shape before;
  for (size_t axis = 0; axis < in.shape.size(); ++axis) before.push_back(pairs[2 * axis]);
  const int filler = node.Input(2);
  const bool is_zero = filler < 0 || lowering.Reals(filler)[0] == 0;
  int32_t bits = described.zero;
  if (filler >= 0) std::memcpy(&bits, lowering.Get(filler).ref.As(), in.unit());
  Plan& plan = lowering.plan;
  Lowering::Slot& slot =
      lowering.Defer(node.outputs[0], [=, &plan](const Value& out, const Epilogue&) {
        const size_t unit = in.unit();
        std::vector<char> filling(std::min<size_t>(out.bytes(), 1024));
        for (size_t at = 0; at < filling.size(); at += unit) std::memcpy(&filling[at], &bits, unit);
        const Ref source = plan.Constant(plan.Keep(filling));
        const std::vector<Axis> axes = AxesOf(in.shape, in, out);
        Ref corner = out.ref;
        std::vector<Axis> outer;
        // The two margins of each axis, within the part that the axes before it keep.
        for (size_t axis = 0; axis < axes.size(); ++axis) {
          const size_t stride = axes[axis].to, end = before[axis] + in.shape[axis];
          for (const auto& [start, bytes] :
               {std::pair(size_t(0), before[axis] * stride),
                std::pair(end * stride, (out.shape[axis] - end) * stride)}) {
            const size_t whole = bytes / filling.size(), rest = bytes % filling.size();
            AddCopy(plan, source, corner + start + (bytes - rest), rest, outer);
            outer.push_back({whole, 0, ptrdiff_t(filling.size())});
            AddCopy(plan, source, corner + start, filling.size(), outer);
            outer.pop_back();
          }
          outer.push_back({in.shape[axis], 0, axes[axis].to});
          corner = corner + before[axis] * stride;
        }
        AddCopy(plan, in.ref, corner, unit, axes);
      });
  if (is_zero && in.IsStoredLike(described) && in.count()) slot.padding = {node.inputs[0], before};
}

void LowerBlockShuffle(Lowering& lowering, const Node& node) {
  const Value in = lowering.Get(node.inputs[0]);
  const bool to_space = node.code == kTfLiteBuiltinDepthToSpace;
  const size_t block = node.Options<TfLiteSpaceToDepthParams>().block_size;
  // Both swap the columns of blocks with the rows inside a block.
  const size_t blocks = to_space ? in.shape[2] : in.shape[2] / block;
  const size_t first = to_space ? blocks : block, second = to_space ? block : blocks;
  const ptrdiff_t run = to_space ? in.shape[3] / block : in.shape[3] * block,
                  bytes = run * in.unit();
  Gather(lowering, node.outputs[0], in.ref,
         {{in.count() / (blocks * block * run), ptrdiff_t(blocks * block * bytes), 0},
          {second, bytes, 0},
          {first, ptrdiff_t(second * bytes), 0},
          {size_t(run), ptrdiff_t(in.unit()), 0}});
}

// TILE, and BROADCAST_TO, which tiles only axes of size 1.
void LowerRepeat(Lowering& lowering, const Node& node) {
  Value in = lowering.Get(node.inputs[0]);
  const Shape shape = lowering.Describe(node.outputs[0]).shape;
  in.shape.insert(in.shape.begin(), shape.size() - in.shape.size(), 1);
  std::vector<Axis> axes;
  for (const Axis& axis : AxesOf(in.shape, in, in)) {
    axes.push_back({shape[axes.size() / 2] / axis.size, 0, 0});
    axes.push_back(axis);
  }
  Gather(lowering, node.outputs[0], in.ref, axes);
}

}  // namespace tflite::forge::delegate
