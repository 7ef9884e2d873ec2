// Package delegate has the user's own n8n run the nodes that Belay cannot.
//
// Each such node gets a helper workflow there: a webhook, a copy of the node
// with its sub-nodes, and a few scripts that unpack the call and pack the
// answer. Calling it is an ordinary operation, so the journal, the retries and
// the doubt are the engine's.
//
// n8n evaluates the node's expressions, but cannot see the rest of the
// execution. Each part of an expression that reads it, such as $('Order').item,
// is evaluated here and sent along as data, and the copy looks it up.
//
// An app trigger gets a forwarder instead: the trigger, and a call to Belay.
//
// Belay stores nothing about either. A workflow's name in n8n ends in a mark
// made of the installation and a digest of the definition, so every process
// derives the same one, and any of them can create what is missing.
package delegate
