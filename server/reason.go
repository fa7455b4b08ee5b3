package server

import "github.com/charter-governance/charter/server/mask"

// reasonOf returns a request's reason as it may be stored. People paste a leaked token to say why they halt or revoke.
func reasonOf(req interface{ GetReason() string }) string { return mask.Secrets(req.GetReason()) }
