/* The callbacks that ctypes cannot be trusted with: it loses an exception, such as Ctrl-C's, that is raised
 * as one of its own begins, and DLPack's deleters run on any thread, even after Python has ended.
 *
 * They use only Python's stable ABI, declared here, so the build needs no Python and serves every version. */
#include <yoke/yoke.h>

typedef struct PyObject PyObject;

int Py_IsInitialized(void);
int PyGILState_Ensure(void);
void PyGILState_Release(int state);
void Py_IncRef(PyObject *object);
void Py_DecRef(PyObject *object);
PyObject *PyObject_CallMethod(PyObject *object, const char *name, const char *format, ...);
int PyObject_SetAttrString(PyObject *object, const char *name, PyObject *value);
void PyErr_Fetch(PyObject **type, PyObject **value, PyObject **traceback);
void PyErr_NormalizeException(PyObject **type, PyObject **value, PyObject **traceback);
int PyException_SetTraceback(PyObject *exception, PyObject *traceback);
PyObject *PyCapsule_New(void *pointer, const char *name, void (*destructor)(PyObject *));
int PyCapsule_IsValid(PyObject *capsule, const char *name);
void *PyCapsule_GetPointer(PyObject *capsule, const char *name);

/* ---- A team's notices and progress go to the methods of a listener ---- */

/* Leaves an exception in `listener.failure`, to be raised when yoke's call has returned. */
static int has_failed(PyObject *listener, PyObject *returned) {
    if (returned) {
        Py_DecRef(returned);
        return 0;
    }
    PyObject *type = NULL;
    PyObject *value = NULL;
    PyObject *traceback = NULL;
    PyErr_Fetch(&type, &value, &traceback);
    PyErr_NormalizeException(&type, &value, &traceback);
    if (traceback)
        PyException_SetTraceback(value, traceback);
    PyObject_SetAttrString(listener, "failure", value);
    Py_DecRef(type);
    Py_DecRef(value);
    Py_DecRef(traceback);
    return 1;
}

static void pass_notice(void *listener, const char *message) {
    const int state = PyGILState_Ensure();
    has_failed(listener, PyObject_CallMethod(listener, "notice", "y", message));
    PyGILState_Release(state);
}

/* Running any Python code also runs the handlers of signals that have arrived. */
static int pass_progress(void *listener, const char *stage, uint64_t done, uint64_t total) {
    const int state = PyGILState_Ensure();
    const int cancels =
        has_failed(listener, PyObject_CallMethod(listener, "progress", "sKK", stage, (unsigned long long)done,
                                                 (unsigned long long)total));
    PyGILState_Release(state);
    return cancels;
}

YOKE_API yoke_status yoke_python_open_team(yoke_team_options *options, PyObject *listener, yoke_team **team,
                                           yoke_error *error) {
    options->notice = pass_notice;
    options->progress = pass_progress;
    options->context = listener;
    return yoke_team_open(options, team, error);
}

/* ---- DLPack's capsules keep a Python object, which owns both the memory and its description ---- */

/* DLManagedTensor, and the start of DLManagedTensorVersioned. */
typedef struct plain_tensor {
    uint64_t description[6];
    PyObject *owner;
    void (*deleter)(struct plain_tensor *self);
} plain_tensor;

typedef struct versioned_tensor {
    uint32_t major, minor;
    PyObject *owner;
    void (*deleter)(struct versioned_tensor *self);
} versioned_tensor;

static const char plain_name[] = "dltensor";
static const char versioned_name[] = "dltensor_versioned";

static void let_go(PyObject *owner) {
    if (!Py_IsInitialized())
        return;
    const int state = PyGILState_Ensure();
    Py_DecRef(owner);
    PyGILState_Release(state);
}

static void delete_plain(plain_tensor *self) {
    let_go(self->owner);
}

static void delete_versioned(versioned_tensor *self) {
    let_go(self->owner);
}

/* A consumer renames the capsule, and calls the deleter itself. */
static void destroy_capsule(PyObject *capsule) {
    if (PyCapsule_IsValid(capsule, plain_name))
        delete_plain(PyCapsule_GetPointer(capsule, plain_name));
    else if (PyCapsule_IsValid(capsule, versioned_name))
        delete_versioned(PyCapsule_GetPointer(capsule, versioned_name));
}

/* Needs the GIL. */
YOKE_API PyObject *yoke_python_capsule(void *tensor, int is_versioned, PyObject *owner) {
    if (is_versioned) {
        *(versioned_tensor *)tensor = (versioned_tensor){1, 0, owner, delete_versioned};
    } else {
        ((plain_tensor *)tensor)->owner = owner;
        ((plain_tensor *)tensor)->deleter = delete_plain;
    }
    PyObject *capsule = PyCapsule_New(tensor, is_versioned ? versioned_name : plain_name, destroy_capsule);
    if (capsule)
        Py_IncRef(owner);
    return capsule;
}
