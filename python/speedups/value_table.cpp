// The optional module _dalang_speedups: a faster ValueTable than that of dalang_worker/dataset/value_table.py.
//
// A dict that has outgrown the caches waits for memory three times in each lookup. This table is given many pairs at
// once, and fetches their slots, keys and values ahead. It uses Python's C API alone, so a worker loads nothing else.
#include <Python.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <span>

namespace {

struct ValueSlot {
  Py_hash_t hash;
  PyObject* key;  ///< Null in a free slot.
  PyObject* value;
};

/// Open addressing, at most two thirds full. Python zeroes it, and runs no constructor.
struct ValueTable {
  PyObject head;
  ValueSlot* slots;
  size_t capacity;  ///< A power of two, or 0.
  size_t size;

  std::span<ValueSlot> all() const { return {slots, capacity}; }

  /// An integer is its own hash, so the bits are mixed.
  ValueSlot* home(Py_hash_t hash) const {
    const uint64_t mixed = static_cast<uint64_t>(hash) * 0x9E3779B97F4A7C15U;
    return slots + ((mixed ^ mixed >> 32) & (capacity - 1));
  }
  ValueSlot* after(ValueSlot* slot) const { return slot + 1 == slots + capacity ? slots : slot + 1; }

  /// The key's slot, or the free one where it belongs. Null if comparing raised.
  ValueSlot* find(PyObject* key, Py_hash_t hash) const {
    for (ValueSlot* slot = home(hash);; slot = after(slot)) {
      if (slot->key == nullptr) return slot;
      const int is_equal = slot->hash == hash ? PyObject_RichCompareBool(slot->key, key, Py_EQ) : 0;
      if (is_equal != 0) return is_equal > 0 ? slot : nullptr;
    }
  }

  /// False if it raised.
  bool reserve(size_t more) {
    if (3 * (size + more) <= 2 * capacity) return true;
    const std::span<ValueSlot> old = all();
    const size_t wanted = 2 * std::max(capacity, more);
    auto* larger = static_cast<ValueSlot*>(PyMem_Calloc(wanted, sizeof(ValueSlot)));
    if (larger == nullptr) return PyErr_NoMemory() != nullptr;
    slots = larger;
    capacity = wanted;
    for (const ValueSlot& entry : old) {
      if (entry.key == nullptr) continue;
      ValueSlot* slot = home(entry.hash);
      while (slot->key != nullptr) slot = after(slot);
      *slot = entry;
    }
    PyMem_Free(old.data());
    return true;
  }

  /// False if it raised.
  bool add(const ValueSlot& pair, PyObject* reducer) {
    ValueSlot* slot = find(pair.key, pair.hash);
    if (slot == nullptr) return false;
    if (slot->key == nullptr) {
      *slot = {pair.hash, Py_NewRef(pair.key), Py_NewRef(pair.value)};
      ++size;
      return true;
    }
    const std::array arguments = {slot->value, pair.value};
    PyObject* reduced = PyObject_Vectorcall(reducer, arguments.data(), arguments.size(), nullptr);
    if (reduced == nullptr) return false;
    slot->value = reduced;
    Py_DECREF(arguments[0]);
    return true;
  }
};

ValueTable& table_of(PyObject* self) { return *reinterpret_cast<ValueTable*>(self); }

/// How many pairs are fetched ahead. A power of two.
constexpr Py_ssize_t kAhead = 64;

/// Folds the items of `block` from `first` on, up to kAhead of them. False if it raised.
bool fold_some(ValueTable& table, PyObject* block, Py_ssize_t first, PyObject* reducer, PyObject* others) {
  if (!table.reserve(kAhead)) return false;
  std::array<ValueSlot, kAhead> room{};
  size_t count = 0;
  for (Py_ssize_t at = first, end = std::min(first + kAhead, PyList_Size(block)); at < end; ++at) {
    PyObject* item = PyList_GetItem(block, at);
    const bool is_pair = (PyTuple_CheckExact(item) || PyTuple_Check(item)) && Py_SIZE(item) == 2;
    PyObject* key = is_pair ? PyTuple_GetItem(item, 0) : nullptr;
    const Py_hash_t hash = is_pair ? PyObject_Hash(key) : -1;
    if (hash != -1) {
      room[count++] = {hash, key, PyTuple_GetItem(item, 1)};
      __builtin_prefetch(table.home(hash));
      continue;
    }
    if (is_pair && PyErr_ExceptionMatches(PyExc_TypeError) == 0) return false;
    PyErr_Clear();
    if (PyList_Append(others, item) != 0) return false;
  }
  const std::span pairs(room.data(), count);
  for (const ValueSlot& pair : pairs) {
    ValueSlot* slot = table.home(pair.hash);
    while (slot->key != nullptr && slot->hash != pair.hash) slot = table.after(slot);
    if (slot->key == nullptr) continue;
    // A short string's characters often lie in the line after its head.
    constexpr size_t kCharacters = 47;
    __builtin_prefetch(slot->key);
    __builtin_prefetch(reinterpret_cast<const char*>(slot->key) + kCharacters);
    __builtin_prefetch(slot->value);
  }
  return std::ranges::all_of(pairs, [&](const ValueSlot& pair) { return table.add(pair, reducer); });
}

PyObject* fold(PyObject* self, PyObject* arguments) {
  PyObject* given = nullptr;
  PyObject* reducer = nullptr;
  if (PyArg_ParseTuple(arguments, "OO", &given, &reducer) == 0) return nullptr;
  // A copy, which keeps the pairs alive whatever the reducer does.
  PyObject* block = PySequence_List(given);
  PyObject* others = block != nullptr ? PyList_New(0) : nullptr;
  for (Py_ssize_t first = 0; others != nullptr && first < PyList_Size(block); first += kAhead) {
    if (!fold_some(table_of(self), block, first, reducer, others)) Py_CLEAR(others);
  }
  Py_XDECREF(block);
  return others;
}

template <PyObject* ValueSlot::* kMember>
PyObject* listed(PyObject* self, PyObject* /*none*/) {
  const ValueTable& table = table_of(self);
  PyObject* list = PyList_New(static_cast<Py_ssize_t>(table.size));
  Py_ssize_t at = 0;
  for (const ValueSlot& slot : table.all()) {
    if (list != nullptr && slot.key != nullptr) PyList_SetItem(list, at++, Py_NewRef(slot.*kMember));
  }
  return list;
}

PyObject* get(PyObject* self, PyObject* key) {
  ValueTable& table = table_of(self);
  const Py_hash_t hash = PyObject_Hash(key);
  const ValueSlot* slot = hash != -1 && table.reserve(kAhead) ? table.find(key, hash) : nullptr;
  return slot == nullptr ? nullptr : Py_NewRef(slot->key != nullptr ? slot->value : Py_None);
}

Py_ssize_t length(PyObject* self) { return static_cast<Py_ssize_t>(table_of(self).size); }

void destroy(PyObject* self) {
  for (const ValueSlot& slot : table_of(self).all()) {
    Py_XDECREF(slot.key);
    Py_XDECREF(slot.value);
  }
  PyMem_Free(table_of(self).slots);
  PyTypeObject* type = Py_TYPE(self);
  PyObject_Free(self);
  Py_DECREF(type);
}

int add_type(PyObject* module) {
  static std::array<PyMethodDef, 5> methods = {{{"fold", fold, METH_VARARGS, nullptr},
                                                {"keys", listed<&ValueSlot::key>, METH_NOARGS, nullptr},
                                                {"values", listed<&ValueSlot::value>, METH_NOARGS, nullptr},
                                                {"get", get, METH_O, nullptr}}};
  std::array<PyType_Slot, 4> slots = {{{Py_tp_methods, methods.data()},
                                       {Py_mp_length, reinterpret_cast<void*>(length)},
                                       {Py_tp_dealloc, reinterpret_cast<void*>(destroy)}}};
  PyType_Spec spec = {"_dalang_speedups.ValueTable", sizeof(ValueTable), 0, Py_TPFLAGS_DEFAULT, slots.data()};
  PyObject* type = PyType_FromSpec(&spec);
  const int status = PyModule_AddObjectRef(module, "ValueTable", type);
  Py_XDECREF(type);
  return status;
}

}  // namespace

// NOLINTNEXTLINE(bugprone-reserved-identifier,readability-identifier-naming): Python looks for this name
PyMODINIT_FUNC PyInit__dalang_speedups() {
  static std::array<PyModuleDef_Slot, 2> slots = {{{Py_mod_exec, reinterpret_cast<void*>(add_type)}}};
  static PyModuleDef module = {
      PyModuleDef_HEAD_INIT, "_dalang_speedups", nullptr, 0, nullptr, slots.data(), nullptr, nullptr, nullptr};
  return PyModuleDef_Init(&module);
}
