// The extension module that TensorFlow's interpreter.py calls. It takes the place of upstream's
// pybind11 binding, which cannot keep to Python's stable ABI.
#include <exception>
#include <functional>
#include <memory>
#include <new>
#include <string>
#include <vector>

#include "tensorflow/lite/python/interpreter_wrapper/interpreter_wrapper.h"
#include "tensorflow/lite/python/interpreter_wrapper/numpy.h"
#include "tensorflow/lite/python/interpreter_wrapper/python_utils.h"

namespace tflite::forge::python {
namespace {

using Wrapper = interpreter_wrapper::InterpreterWrapper;
using Owned = std::unique_ptr<PyObject, python_utils::PyDecrefDeleter>;

struct Object {
  PyObject base;
  Wrapper* wrapper;
};

PyTypeObject* wrapper_type;

// Thrown when Python's error indicator is already set.
struct PythonError {};

PyObject* Checked(PyObject* result) { return result ? result : throw PythonError(); }

// The arguments of one call.
struct Call {
  PyObject *positional, *keywords;

  // `names` are the keywords, with "" for an argument that is only positional.
  template <typename... Targets>
  void Parse(const char* format, std::vector<const char*> names, Targets... targets) const {
    names.push_back(nullptr);
    char** listed = const_cast<char**>(names.data());
    if (!PyArg_ParseTupleAndKeywords(positional, keywords, format, listed, targets...)) {
      throw PythonError();
    }
  }
};

PyObject* ToPython(PyObject* result) { return result; }
PyObject* ToPython(int number) { return PyLong_FromLong(number); }
PyObject* ToPython(const std::string& text) {
  return PyUnicode_DecodeUTF8(text.data(), text.size(), "replace");
}

template <typename Function>
PyObject* WithPythonErrors(Function function) {
  try {
    return function();
  } catch (const PythonError&) {
    return nullptr;
  } catch (const std::bad_alloc&) {
    return PyErr_NoMemory();
  } catch (const std::exception& error) {
    return PyErr_Format(PyExc_RuntimeError, "%s", error.what());
  }
}

template <auto kMethod>
PyObject* NoArguments(Wrapper& wrapper, Call call) {
  call.Parse("", {});
  return ToPython((wrapper.*kMethod)());
}

template <auto kMethod>
PyObject* OneInteger(Wrapper& wrapper, Call call) {
  int number;
  call.Parse("i", {""}, &number);
  return ToPython((wrapper.*kMethod)(number));
}

template <auto kMethod, int kDefault>
PyObject* OfSubgraph(Wrapper& wrapper, Call call) {
  int subgraph = kDefault;
  call.Parse("|i", {"subgraph_index"}, &subgraph);
  return (wrapper.*kMethod)(subgraph);
}

template <auto kMethod>
PyObject* OfTensor(Wrapper& wrapper, Call call) {
  int tensor, subgraph = 0;
  call.Parse("i|i", {"tensor_index", "subgraph_index"}, &tensor, &subgraph);
  return ToPython((wrapper.*kMethod)(tensor, subgraph));
}

PyObject* ResizeInputTensor(Wrapper& wrapper, Call call) {
  int tensor, is_strict, subgraph = 0;
  PyObject* shape;
  call.Parse("iOp|i", {"i", "value", "strict", "subgraph_index"}, &tensor, &shape, &is_strict,
             &subgraph);
  return wrapper.ResizeInputTensor(tensor, shape, is_strict, subgraph);
}

PyObject* SetTensor(Wrapper& wrapper, Call call) {
  int tensor, subgraph = 0;
  PyObject* value;
  call.Parse("iO|i", {"i", "value", "subgraph_index"}, &tensor, &value, &subgraph);
  return wrapper.SetTensor(tensor, value, subgraph);
}

PyObject* TensorView(Wrapper& wrapper, Call call) {
  int tensor, subgraph = 0;
  PyObject* owner;
  call.Parse("Oi|i", {"base_object", "tensor_index", "subgraph_index"}, &owner, &tensor, &subgraph);
  return wrapper.tensor(owner, tensor, subgraph);
}

PyObject* SubgraphOfSignature(Wrapper& wrapper, Call call) {
  const char* key;
  call.Parse("s", {""}, &key);
  return wrapper.GetSubgraphIndexFromSignature(key);
}

PyObject* ModifyGraphWithDelegate(Wrapper& wrapper, Call call) {
  PyObject* address;
  call.Parse("O", {""}, &address);
  void* delegate = PyLong_AsVoidPtr(address);
  if (PyErr_Occurred()) return nullptr;
  return wrapper.ModifyGraphWithDelegate(static_cast<TfLiteDelegate*>(delegate));
}

PyObject* InterpreterAddress(Wrapper& wrapper, Call call) {
  call.Parse("", {});
  return PyLong_FromVoidPtr(wrapper.interpreter());
}

PyMethodDef Define(const char* name, PyCFunctionWithKeywords function) {
  const auto untyped = reinterpret_cast<void (*)()>(function);
  return {name, reinterpret_cast<PyCFunction>(untyped), METH_VARARGS | METH_KEYWORDS, nullptr};
}

template <PyObject* (*kFunction)(Wrapper&, Call)>
PyMethodDef Method(const char* name) {
  return Define(name, [](PyObject* self, PyObject* positional, PyObject* keywords) {
    Wrapper& wrapper = *reinterpret_cast<Object*>(self)->wrapper;
    return WithPythonErrors([&] { return kFunction(wrapper, {positional, keywords}); });
  });
}

PyMethodDef methods[] = {
    Method<OfSubgraph<&Wrapper::AllocateTensors, -1>>("AllocateTensors"),
    Method<OfSubgraph<&Wrapper::Invoke, 0>>("Invoke"),
    Method<NoArguments<&Wrapper::InputIndices>>("InputIndices"),
    Method<NoArguments<&Wrapper::OutputIndices>>("OutputIndices"),
    Method<NoArguments<&Wrapper::GetSignatureDefs>>("GetSignatureDefs"),
    Method<NoArguments<&Wrapper::ResetVariableTensors>>("ResetVariableTensors"),
    Method<NoArguments<&Wrapper::NumNodes>>("NumNodes"),
    Method<OneInteger<&Wrapper::NumTensors>>("NumTensors"),
    Method<OneInteger<&Wrapper::NodeName>>("NodeName"),
    Method<OneInteger<&Wrapper::NodeInputs>>("NodeInputs"),
    Method<OneInteger<&Wrapper::NodeOutputs>>("NodeOutputs"),
    Method<OneInteger<&Wrapper::SetNumThreads>>("SetNumThreads"),
    Method<OfTensor<&Wrapper::GetTensor>>("GetTensor"),
    Method<OfTensor<&Wrapper::TensorName>>("TensorName"),
    Method<OfTensor<&Wrapper::TensorType>>("TensorType"),
    Method<OfTensor<&Wrapper::TensorSize>>("TensorSize"),
    Method<OfTensor<&Wrapper::TensorSizeSignature>>("TensorSizeSignature"),
    Method<OfTensor<&Wrapper::TensorSparsityParameters>>("TensorSparsityParameters"),
    Method<OfTensor<&Wrapper::TensorQuantization>>("TensorQuantization"),
    Method<OfTensor<&Wrapper::TensorQuantizationParameters>>("TensorQuantizationParameters"),
    Method<ResizeInputTensor>("ResizeInputTensor"),
    Method<SetTensor>("SetTensor"),
    Method<TensorView>("tensor"),
    Method<SubgraphOfSignature>("GetSubgraphIndexFromSignature"),
    Method<ModifyGraphWithDelegate>("ModifyGraphWithDelegate"),
    Method<InterpreterAddress>("interpreter"),
    {},
};

// Makes a wrapper from a model's path, or from its bytes, which interpreter.py keeps alive.
PyObject* Create(Call call, bool is_path) {
  PyObject *model, *names, *functions;
  int resolver, preserves_tensors, keeps_order;
  call.Parse("OiO!O!pp", {"", "", "", "", "", ""}, &model, &resolver, &PyList_Type, &names,
             &PyList_Type, &functions, &preserves_tensors, &keeps_order);
  std::vector<std::string> by_name;
  for (Py_ssize_t at = 0; at < PyList_Size(names); ++at) {
    const Owned name(Checked(PyUnicode_AsUTF8String(PyList_GetItem(names, at))));
    by_name.push_back(PyBytes_AsString(name.get()));
  }
  std::vector<std::function<void(uintptr_t)>> by_function;
  for (Py_ssize_t at = 0; at < PyList_Size(functions); ++at) {
    by_function.push_back([function = PyList_GetItem(functions, at)](uintptr_t op_resolver) {
      const unsigned long long address = op_resolver;
      Py_DecRef(Checked(PyObject_CallFunction(function, "K", address)));
    });
  }

  std::string error;
  std::unique_ptr<Wrapper> wrapper;
  if (is_path) {
    PyObject* encoded;
    if (!PyUnicode_FSConverter(model, &encoded)) return nullptr;
    const Owned path(encoded);
    wrapper.reset(Wrapper::CreateWrapperCPPFromFile(PyBytes_AsString(encoded), resolver, by_name,
                                                    by_function, &error, preserves_tensors,
                                                    keeps_order));
  } else {
    wrapper.reset(Wrapper::CreateWrapperCPPFromBuffer(model, resolver, by_name, by_function, &error,
                                                      preserves_tensors, keeps_order));
  }
  if (PyErr_Occurred()) return nullptr;
  if (!wrapper) return PyErr_Format(PyExc_ValueError, "%s", error.c_str());
  PyObject* object = Checked(PyType_GenericAlloc(wrapper_type, 0));
  reinterpret_cast<Object*>(object)->wrapper = wrapper.release();
  return object;
}

template <bool kIsPath>
PyObject* CreateFrom(PyObject*, PyObject* positional, PyObject* keywords) {
  return WithPythonErrors([&] { return Create({positional, keywords}, kIsPath); });
}

PyObject* RefuseNew(PyTypeObject*, PyObject*, PyObject*) {
  return PyErr_Format(PyExc_TypeError, "Only an Interpreter can make an InterpreterWrapper.");
}

void Destroy(PyObject* object) {
  delete reinterpret_cast<Object*>(object)->wrapper;
  PyObject_Free(object);
  // Each instance of a heap type holds a reference to it.
  Py_DecRef(reinterpret_cast<PyObject*>(wrapper_type));
}

PyType_Slot slots[] = {
    {Py_tp_methods, methods},
    {Py_tp_new, reinterpret_cast<void*>(RefuseNew)},
    {Py_tp_dealloc, reinterpret_cast<void*>(Destroy)},
    {},
};
PyType_Spec type_spec = {"tflite_runtime._pywrap_tensorflow_interpreter_wrapper.InterpreterWrapper",
                         sizeof(Object), 0, Py_TPFLAGS_DEFAULT, slots};

PyMethodDef functions[] = {
    Define("CreateWrapperFromFile", CreateFrom<true>),
    Define("CreateWrapperFromBuffer", CreateFrom<false>),
    {},
};
PyModuleDef definition = {
    PyModuleDef_HEAD_INIT,
    "_pywrap_tensorflow_interpreter_wrapper",
    nullptr,
    -1,
    functions,
    nullptr,
    nullptr,
    nullptr,
    nullptr,
};

PyObject* MakeModule() {
  tflite::python::ImportNumpy();
  if (PyErr_Occurred()) return nullptr;
  Owned module(Checked(PyModule_Create(&definition)));
  PyObject* type = Checked(PyType_FromSpec(&type_spec));
  wrapper_type = reinterpret_cast<PyTypeObject*>(type);
  if (PyObject_SetAttrString(module.get(), "InterpreterWrapper", type)) return nullptr;
  return module.release();
}

}  // namespace
}  // namespace tflite::forge::python

PyMODINIT_FUNC PyInit__pywrap_tensorflow_interpreter_wrapper() {
  return tflite::forge::python::WithPythonErrors(tflite::forge::python::MakeModule);
}
