package shell

import (
	"slices"
	"strconv"
	"strings"

	"github.com/charter-governance/charter/server/model"
)

func filePrograms() []program {
	const target = "-t --target-directory -S --suffix"
	return []program{
		{names: "rm grm", does: deletes, recursive: "-r -R --recursive", long: "--recursive --force --verbose --dir"},
		{names: "rmdir unlink", does: removes},
		{names: "shred", does: creates, valued: "-n -s --iterations --size", modes: []mode{{"-u --remove", deletes}}},
		{names: "trash trash-put", does: removes, recursive: always},
		{names: "rimraf del-cli srm", does: deletes, recursive: always, modes: []mode{{"--dry-run", nothing}}},
		{names: "cp gcp", does: copies, valued: target, recursive: "-r -R -a --recursive --archive", long: "--recursive --archive --force --parents"},
		{names: "mv gmv", does: moves, valued: target, long: "--force --no-target-directory"},
		{names: "ln link", does: links, valued: target},
		{names: "install", does: copies, valued: target + " -m -o -g --mode --owner --group", modes: []mode{{"-d --directory", touches}}},
		{names: "ditto", does: copies, recursive: always},
		{names: "mkdir mkfifo", does: touches, valued: "-m --mode"},
		{names: "touch", does: touches, valued: "-d -t -r --date --reference"},
		{names: "chmod", does: touches, lead: 1, script: "--reference", recursive: "-R --recursive", follow: followChmod},
		{names: "chattr", does: touches, recursive: "-R", follow: func(c *call) {
			c.apply(touches, slices.DeleteFunc(slices.Clone(c.operands), func(w word) bool { return strings.IndexAny(w.text, "+=") == 0 }))
		}},
		{names: "chown chgrp chflags", does: touches, lead: 1, script: "--reference", recursive: "-R --recursive"},
		{names: "xattr", does: nothing, pairs: "-w", valued: "-d -p", recursive: "-r", modes: []mode{{"-w -d -c", touches}}, oneDash: true},
		with(program{names: "gio"}, program{names: "trash remove", does: removes, recursive: always}),
		{names: "setfacl", does: touches, valued: "-m -x -M -X", recursive: "-R --recursive"},
		{names: "truncate fallocate", does: creates, valued: "-s -r -l --size --reference --length"},
		{names: "rename prename", does: moves, modes: []mode{{"-n --no-act", nothing}}, follow: func(c *call) {
			if c.use() == moves {
				c.apply(removes, c.operands[min(1, len(c.operands)):])
			}
		}},
		{names: "tee sponge", does: creates, modes: []mode{{"-a --append", appends}}, follow: followTee},
		{names: "dd", does: nothing, follow: followDd},
		{names: "ls dir exa eza", does: nothing, valued: "-I -w --ignore", prints: printsEntries},
		{names: "tree", does: nothing, valued: "-L -I -P", writes: "-o"},
		{names: "stat du file getfacl lsattr sync", does: nothing},
		{names: "find gfind", does: nothing, oneDash: true, follow: followFind},
		{names: "fd fdfind", does: nothing, valued: "-e -t -d -E --extension --type --max-depth --exclude", follow: followFd},
		{names: "patch", does: edits, valued: "-p -F -B -z --strip", reads: "-i --input", writes: "-o --output -r", chdir: "-d --directory", follow: followPatch},
		{names: "apply_patch applypatch", does: nothing, follow: followApplyPatch},
		{names: "vi vim nvim ex ed nano emacs pico", does: edits, valued: "-c -u -S --cmd --eval", modes: []mode{{"-R", reads}}},
		{names: "dos2unix unix2dos", does: edits, modes: []mode{{"-n", converts}, {"-i", reads}}},
	}
}

// followChmod knows that a mode such as -w looks like an option.
func followChmod(c *call) {
	if c.has("-r -w -x") {
		c.apply(touches, c.operands)
	} else {
		c.standard()
	}
}

func followTee(c *call) {
	t := model.Target{Appends: c.use() == appends}
	for _, file := range c.operands {
		t.Text = c.document(c.frame.stdin)
		c.write(file, t)
	}
	c.frame.stdout.copyFrom(c.frame.stdin)
}

func followDd(c *call) {
	for _, operand := range c.operands {
		switch {
		case strings.HasPrefix(operand.text, "if="):
			c.read(operand.from(3), false)
		case strings.HasPrefix(operand.text, "of="):
			c.write(operand.from(3), model.Target{Text: c.document(c.frame.stdin)})
		}
	}
	c.frame.stdout.list(nil, nil)
}

func followPatch(c *call) {
	switch {
	case c.has("--dry-run -o --output"):
	case len(c.operands) > 0:
		c.applyTo(edits, c.operands[0])
	default:
		c.applyDiff(c.valuesOf("-i --input"), 0)
	}
}

// applyDiff records the files that a diff changes where the command shows it, and else the whole tree.
func (c *call) applyDiff(files []word, strip int) {
	diff := c.frame.stdin
	if len(files) > 0 && files[0].text != "-" {
		diff = &stream{}
		for _, file := range files {
			diff.copyFrom(c.contents(c.dir, file))
		}
	}
	if level, ok := c.valueOf("-p --strip"); ok {
		strip, _ = strconv.Atoi(level.text)
	}
	if !c.unifiedDiff(c.dir, c.document(diff), strip, c.stamp(model.Target{})) || diff.partial {
		c.fill(dot)
	}
}

func followApplyPatch(c *call) {
	patch := c.frame.stdin
	if len(c.operands) > 0 {
		patch = &stream{pieces: c.operands[:1]}
	}
	if !c.envelope(c.dir, c.document(patch), c.stamp(model.Target{})) {
		c.fill(dot)
	}
}
