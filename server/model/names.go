package model

import "regexp"

// PlainName is the form of the name of a fleet or a SQL login. Starting with a letter sorts it after Org.
var PlainName = regexp.MustCompile(`^[a-z][a-z0-9_-]*$`)
