// Command charter is Charter's server and its command line.
package main

import (
	"os"

	"github.com/charter-governance/charter/cmd/charter/internal/cli"
)

func main() {
	os.Exit(cli.Main())
}
