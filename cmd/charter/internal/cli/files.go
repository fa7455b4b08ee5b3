package cli

import (
	"strings"

	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

// filesToProto sends every file as bytes: the server decodes, so that lint and publish agree.
func filesToProto(files []model.File) []*charterv1.File {
	sent := make([]*charterv1.File, len(files))
	for i, file := range files {
		sent[i] = &charterv1.File{Path: file.Path, Content: &charterv1.File_Data{Data: file.Data}}
	}
	return sent
}

func filesFromProto(files []*charterv1.File) []model.File {
	received := make([]model.File, len(files))
	for i, file := range files {
		received[i] = model.File{Path: file.GetPath(), Data: append([]byte(file.GetText()), file.GetData()...)}
	}
	return received
}

func shortDigest(digest string) string {
	hex := strings.TrimPrefix(digest, model.DigestPrefix)
	return hex[:min(len(hex), 12)]
}

func printFiles(out *printer, files []*charterv1.File, withText bool) {
	if len(files) == 0 {
		return
	}
	out.linef("")
	out.table("FILE\tBYTES", rows(files, func(f *charterv1.File) []string {
		return []string{f.GetPath(), number(len(f.GetText()) + len(f.GetData()))}
	}))
	if withText {
		for _, file := range files {
			out.section(file.GetPath(), either(len(file.GetData()) > 0, "(not text)", file.GetText()))
		}
	}
}
