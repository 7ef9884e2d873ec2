// Package expr evaluates n8n's expressions and runs the Code node's JavaScript.
//
// An expression is first tried in Go (direct.go), which takes paths and simple
// operations and gives up wherever it might differ from JavaScript. The rest
// runs in a realm: a sandbox.Machine from a pool, restored from an image, so
// that nothing survives from one use to the next.
//
// # Libraries
//
// All JavaScript but the kernel is a library: a file in js/ and an entry in
// allLibraries (library.go). The file is the body of a strict function of
// (host, belay) that returns the library's exports. It runs when one of its
// globals, methods or helpers is first used, or earlier, into an image. So
// while it loads it must neither change a built-in nor ask about the scope.
//
//   - library.globals are read from the exports at each use, so an export can be
//     a getter, as $now needs.
//   - library.methods, such as "Date.prototype.toLocaleString", are replaced by
//     stubs that call the export of that same name, with their own `this`.
//   - library.host holds the Go functions that the file sees as host.name(...).
//     They get the current Scope. Arguments and results cross as JSON values.
//     An error becomes an exception: an ordinary Error, with "RangeError: " or
//     "TypeError: " taken as its type, or a failure if it is a *fault.Error.
//     A fatal fault stops the script.
//   - belay.load(name) returns another library's exports.
//
// Date.now, new Date() and Math.random already go through Scope.World.
//
// # Helper methods
//
// Helpers such as "a".toSnakeCase() are on no prototype, so they never hide a
// field and do not exist in Code. In an expression, each call x.name(...args)
// whose name is in library.helpers becomes the export callHelper(x, name, args).
// The library decides everything from there, also whether x's own method wins
// and what a missing x gives; x?.name() on a missing x never reaches it. A
// helper must not change its receiver or arguments, which later expressions share.
//
// # Errors
//
// An exception in an expression gives undefined, as in n8n, unless it is a
// failure, which fails the node: `throw belay.failure(message)`.
//
// # Values
//
// A value leaves by the rules of JSON.stringify, so a DateTime or Date leaves
// as its toJSON(). In mixed text it prints as String(value).
package expr
