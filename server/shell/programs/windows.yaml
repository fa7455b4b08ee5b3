# What an agent on Windows starts from Bash, and the cmdlets that a hook passes on as if they were Bash.
- {names: pwsh powershell cmd, one_dash: true, follow: windows_shell}
- {names: Remove-Item rd del, does: deletes, one_dash: true, valued: -ErrorAction -Include -Exclude -Filter, follow: remove_item}
- {names: Get-Content, does: reads, one_dash: true, valued: -Encoding -TotalCount -Tail, follow: get_content}
- {names: iex Invoke-Expression, follow: invoke_expression}
- {names: wsl, runs: operands, valued: -d -u --distribution --user --cd}
