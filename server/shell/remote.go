package shell

import (
	"slices"
	"strings"
	"sync"
)

// remotely follows a command that runs on another machine or in a container. Its programs count
// as any others do. Its paths are not this machine's, so they are dropped.
func (c *call) remotely(carrier string, body func(frame) outcome) {
	c.markOpaque()
	first, reads, writes, links, dir := len(c.Invocations), len(c.Reads), len(c.Writes), len(c.links), c.dir
	c.dir = hole
	c.elsewhere++
	c.out = c.leniently(func() outcome { return c.newShell(nil, nil, body) })
	c.elsewhere--
	c.dir, c.Reads, c.Writes, c.links = dir, c.Reads[:reads], c.Writes[:writes], c.links[:links]
	c.spend(len(c.Invocations) - first)
	for i := first; i < len(c.Invocations); i++ {
		c.Invocations[i].Remote = carrier
	}
}

// leniently follows text that may be in another shell's language, so that a syntax error in it is not the outer command's.
func (a *analyzer) leniently(body func() outcome) outcome {
	unparsed := a.Unparsed
	out := body()
	if !a.TooLarge {
		a.Unparsed = unparsed
	}
	return out
}

func followSSH(c *call) {
	command := c.files()
	if len(command) == 0 && c.frame.stdin == nil {
		c.markOpaque()
		return
	}
	c.attachInput(!c.has("-n -f"), true)
	c.remotely("ssh", func(f frame) outcome {
		if len(command) == 0 {
			return c.start([]word{{text: "sh"}}, f)
		}
		return c.evaluate(c.joinWords(command, " "), f)
	})
}

// containerGrammar finds the command among the words of docker. The invocation itself is read
// loosely, so that an option that this grammar lacks never hides another from a rule.
var containerGrammar = sync.OnceValue(func() *program {
	const valued = "-e -u -w -v -p -l -h -m -a -c --env --env-file --user --workdir --volume --publish --label --name --network --net --entrypoint " +
		"--mount --platform --hostname --memory --cpus --gpus --add-host --cap-add --cap-drop --device --restart --pull --tmpfs --shm-size " +
		"--security-opt --link --ulimit --volumes-from --index --detach-keys --log-driver --log-opt --dns --ipc --pid --expose --group-add --health-cmd --runtime"
	run := program{names: "exec run", runs: runsOperands, lead: 1, valued: valued}
	compose := program{names: "compose", valued: "-f -p --file --project-name --profile --env-file --project-directory", subcommands: []program{run}}
	grammar := program{valued: "-H -c --host --context --config", subcommands: []program{run, compose, {names: "container", subcommands: []program{run}}}}
	grammar.indexSubcommands()
	return &grammar
})

func followContainer(c *call) {
	words := c.words
	if strings.HasSuffix(c.Invocations[c.index].Program, "-compose") {
		words = append([]word{{text: "compose"}}, words...)
	}
	args := parseArguments(containerGrammar(), words)
	if args.spec.runs == runsNothing {
		c.markOpaque()
		return
	}
	carrier := "docker " + args.operands[args.verbs-1].text
	if args.operands[0].text == "compose" {
		carrier = "docker compose"
	}
	command := args.files()
	if entrypoint, ok := args.valueOf("--entrypoint"); ok && entrypoint.text != "" {
		command = append([]word{entrypoint}, command...)
	}
	attached := args.has("-i --interactive") || carrier == "docker compose" && len(command) > 0
	c.attachInput(attached && !args.has("-d --detach"), len(command) > 0)
	assignments := slices.DeleteFunc(args.valuesOf("-e --env"), func(w word) bool { return !strings.Contains(w.text, "=") })
	c.runRemotely(carrier, append(assignments, command...))
	if args.has("-d --detach") {
		c.out = outcome{c.here, c.here} // The status is that of starting it.
	}
}

func (c *call) runRemotely(carrier string, words []word) {
	c.remotely(carrier, func(f frame) outcome {
		c.runWithAssignments(words, f)
		return c.out
	})
}

func followKubectl(c *call) {
	verb := slices.IndexFunc(c.operands, func(w word) bool { return listed("exec run", w.text) })
	c.attachInput(c.has("-i --stdin"), c.dashes >= 0 || verb == 0 && len(c.operands) > 2)
	switch {
	case verb >= 0 && c.dashes > verb:
		c.runRemotely("kubectl exec", c.operands[c.dashes:])
	case verb == 0 && c.operands[0].text == "exec" && len(c.operands) > 2:
		c.runRemotely("kubectl exec", c.words[slices.Index(c.words, c.operands[2]):])
	default:
		c.markOpaque()
	}
}

func followHeroku(c *call) {
	run := slices.IndexFunc(c.operands, func(w word) bool { return listed("run run:detached", w.text) })
	if run < 0 {
		followDatabaseClient(c)
		return
	}
	var command []word
	for i := run + 1; i < len(c.operands); i++ {
		if !bit(c.maybeValues, i) {
			command = append(command, c.operands[i])
		}
	}
	c.remotely("heroku run", func(f frame) outcome { return c.evaluate(c.joinWords(command, " "), f) })
}
