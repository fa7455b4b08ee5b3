package shell

import (
	"slices"
	"strings"
)

// windowsPrograms are what an agent on Windows starts from Bash, and the cmdlets that a hook passes
// on as if they were Bash. Simple commands read the same in both languages.
func windowsPrograms() []program {
	return []program{
		{names: "pwsh powershell cmd", oneDash: true, follow: followWindowsShell},
		{names: "Remove-Item rd del", does: deletes, oneDash: true, valued: "-ErrorAction -Include -Exclude -Filter", follow: followRemoveItem},
		{names: "Get-Content", does: reads, oneDash: true, valued: "-Encoding -TotalCount -Tail"},
	}
}

func followWindowsShell(c *call) {
	c.markOpaque()
	i := slices.IndexFunc(c.words, func(w word) bool { return listed("-c -command /c //c", strings.ToLower(w.text)) })
	if i < 0 {
		return
	}
	script := c.joinWords(c.words[i+1:], " ")
	script.text = strings.ReplaceAll(script.text, `\`, "/")
	script.text = strings.NewReplacer("$env:USERPROFILE", "$HOME", "%USERPROFILE%", "$HOME", "$env:TEMP", "/tmp", "%TEMP%", "/tmp").Replace(script.text)
	c.leniently(func() outcome {
		return c.newShell(nil, nil, func(f frame) outcome { return c.innerScript(script.text, script.span, outcome{ok: c.here}, f.maybe()) })
	})
}

func followRemoveItem(c *call) {
	has := func(switches string) bool {
		return slices.ContainsFunc(c.words, func(w word) bool { return listed(switches, strings.ToLower(w.text)) })
	}
	for _, file := range c.operands {
		if isSwitch := len(file.text) == 2 && file.text[0] == '/'; !isSwitch && !has("-whatif") {
			c.delete(file.mapped(slashed), has("-recurse -r /s"))
		}
	}
}
