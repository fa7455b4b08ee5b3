package model

// Contact is a host that an action reaches over the network.
type Contact struct {
	// Host is normalised, or empty if it is not known. A git remote that is only named is "remote:NAME".
	Host string
	// Remote is that name for a remote whose Host a local fact gives.
	Remote string
	// Possible is set on a hint at a host that is not known. Host may then hold "*".
	Possible bool
	Upload   Upload
	// Invocation indexes Effects.Invocations; -1 for a tool that is no shell, or a bare redirect.
	Invocation int
	Script     *ScriptLine
}

// UnknownHost is how people and conditions are shown a host that is not known.
const UnknownHost = "(unknown)"

// Upload says what data a program is given to send. Each value takes in those after it.
type Upload uint8

const (
	// NoUpload is a request with no body.
	NoUpload Upload = iota
	// AnyUpload is data, if only text that the action spells out.
	AnyUpload
	// UnseenUpload is a file, a variable or the output of another program.
	UnseenUpload
)
