package notify

import (
	"net/netip"
	"testing"

	"github.com/stretchr/testify/assert"
)

// These tests only judge text. They connect to nothing.

func TestWhichAddressesMayBeReached(t *testing.T) {
	t.Parallel()
	for _, class := range []struct {
		addresses []string
		// The answers for a fleet's admin and for an admin of all fleets, over https and then over http.
		want [4]error
	}{
		{[]string{"203.0.113.7", "2001:db8::7", "::ffff:203.0.113.7", "64:ff9b::203.0.113.7"}, [4]error{nil, nil, errPlaintext, errPlaintext}},
		{
			[]string{"127.0.0.1", "127.9.9.9", "::1", "10.1.2.3", "172.31.0.1", "192.168.0.1", "100.64.0.1", "fd12::1", "::ffff:10.0.0.1", "64:ff9b::10.0.0.1"},
			[4]error{errPrivate, nil, errPrivate, nil},
		},
		{
			[]string{
				"169.254.169.254", "169.254.170.2", "::ffff:169.254.169.254", "64:ff9b::169.254.169.254", "2002:a9fe:a9fe::", "::169.254.169.254",
				"fe80::1", "fe80::1%eth0", "fd00:ec2::254", "fd00:ec2::254%eth0", "100.100.100.200", "168.63.129.16", "192.0.0.192",
				"0.0.0.0", "0.1.2.3", "::", "224.0.0.1", "ff02::1", "255.255.255.255",
			},
			[4]error{errReserved, errReserved, errReserved, errReserved},
		},
	} {
		for _, text := range class.addresses {
			addr := netip.MustParseAddr(text)
			got := [4]error{checkAddress(addr, "https", false), checkAddress(addr, "https", true), checkAddress(addr, "http", false), checkAddress(addr, "http", true)}
			assert.Equal(t, class.want, got, text)
		}
	}
}

func TestAURLThatCouldNeverBeUsedIsRefusedUnquoted(t *testing.T) {
	t.Parallel()
	for url, want := range map[string]string{
		"chat.example.com/PRIVATE":                                     "starts with https://",
		"ftp://chat.example.com/PRIVATE":                               "starts with https://",
		"https:///PRIVATE":                                             "starts with https://",
		"https://chat.example.com/%PRIVATE":                            "starts with https://",
		"https://chat.example.com/PRIVATE https://chat.example.com/b":  "one URL",
		"https://chat.example.com/PRIVATE\nhttps://chat.example.com/b": "one URL",
		"https://chat.example.com:99999/PRIVATE":                       "port",
		"http://chat.example.com/PRIVATE":                              "must use https",
		"https://LocalHost./PRIVATE":                                   "admin of all fleets",
		"https://chat.example.com@10.0.0.1/PRIVATE":                    "admin of all fleets",
		"https://[fe80::1%25eth0]/PRIVATE":                             "link-local",
		"https://2130706433/PRIVATE":                                   "usual form",
		"https://0x7f.0x1/PRIVATE":                                     "usual form",
	} {
		_, err := checkURL(url, false)
		if assert.ErrorContains(t, err, want, url) {
			assert.NotContains(t, err.Error(), "PRIVATE")
		}
	}
	stored, err := checkURL(" https://chat.example.com/a?b=c\r\n", false)
	assert.NoError(t, err)
	assert.Equal(t, "https://chat.example.com/a?b=c", stored)
}
