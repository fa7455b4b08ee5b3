// Package model holds the values that Charter's subsystems, store and handlers share.
// It imports nothing else of Charter's.
//
// Types with JSON tags are written to the ledger, which is never rewritten: a tag, once
// released, keeps its name and its meaning.
package model
