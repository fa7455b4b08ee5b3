// Package skills reviews a proposed skill against a constitution. It looks for the well-meant
// shortcut: a check left out, a definition copied, a sentence that excuses the agent from a rule.
// Nothing in a skill is ever run, and the same input always gets the same findings.
package skills
