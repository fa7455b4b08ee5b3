package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/charter-governance/charter/client"
	"github.com/charter-governance/charter/cmd/charter/internal/disk"
	charterv1 "github.com/charter-governance/charter/proto/charter/v1"
	"github.com/charter-governance/charter/server/model"
)

func newWebhookCommand() *cobra.Command {
	return group("webhook", "Tell a chat or a program when something awaits a person",
		newWebhookCreateCommand(),
		newWebhookListCommand(),
		newWebhookTestCommand(),
		newWebhookDeliveriesCommand(),
		newWebhookRetryCommand(),
		newWebhookRotateSecretCommand(),
		newWebhookDeleteCommand(),
	)
}

func newWebhookCreateCommand() *cobra.Command {
	req := &charterv1.CreateWebhookRequest{}
	var urlFile string
	cmd := &cobra.Command{
		Use:   "create NAME (--url-file FILE | --url URL) (--fleet NAME... | --all-fleets)",
		Short: "Add a destination, and print the secret that signs its messages, once",
		Example: "  charter webhook create approvers --format slack --fleet default --url-file -\n" +
			"  (umask 077; charter webhook create pager --kind halt --all-fleets --url https://pager.example.com/charter > pager.secret)",
	}
	flags := cmd.Flags()
	flags.StringVar(&urlFile, "url-file", "", "read the URL from this `file`, or with - from standard input")
	flags.StringVar(&req.Url, "url", "", "the `URL` to post to; if it is a credential, as Slack's is, prefer --url-file")
	flags.Var(enumFlag[charterv1.WebhookFormat]{&req.Format}, "format", "the `format` of its messages: standard or slack (default standard)")
	flags.Var(enumsFlag[charterv1.WebhookKind]{&req.Kinds}, "kind",
		"tell it of these `kinds`: ask, confirm, halt, drift, skill_pending, skill_suspended (default: all but confirm)")
	fleetScopeFlags(cmd, &req.Fleets, &req.AllFleets)
	cmd.MarkFlagsOneRequired("fleet", "all-fleets")
	cmd.MarkFlagsOneRequired("url-file", "url")
	cmd.MarkFlagsMutuallyExclusive("url-file", "url")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) (err error) {
		if req.Name = args[0]; urlFile != "" {
			if req.Url, err = readWebhookURL(urlFile, out); err != nil {
				return fmt.Errorf("--url-file: %w", err)
			}
		}
		created, err := c.Webhooks.CreateWebhook(ctx, req)
		return out.response(created, err, func() {
			webhook := created.GetWebhook()
			out.notef("Webhook %s is told of %s in %s. Try it: charter webhook test %[1]s", webhook.GetName(), webhookKinds(webhook), fleetScopeOf(webhook))
			// A chat checks no signature.
			if webhook.GetFormat() != charterv1.WebhookFormat_WEBHOOK_FORMAT_SLACK {
				out.notef("Its secret is shown only now.")
				out.linef("%s", created.GetSecret())
			}
		})
	})
}

// readWebhookURL reads a file or standard input. At a terminal it asks, and does not show what is typed.
func readWebhookURL(file string, out *printer) (text string, err error) {
	var data []byte
	switch stdin := int(os.Stdin.Fd()); {
	case file != "-":
		data, err = os.ReadFile(file)
	case term.IsTerminal(stdin):
		out.notef("Paste the URL, and press Enter. It is not shown.")
		data, err = term.ReadPassword(stdin)
	default:
		data, err = io.ReadAll(os.Stdin)
	}
	if err != nil {
		return "", err
	}
	if text, err = disk.DecodeText(data); err == nil && text != model.ValidUTF8(text) {
		err = errors.New("it does not hold text")
	}
	return text, err
}

func webhookKinds(webhook *charterv1.Webhook) string {
	var names []string
	for _, kind := range webhook.GetKinds() {
		names = append(names, enumName(kind))
	}
	return list(names)
}

func newWebhookListCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "list",
		Short: "List webhooks, with what each has yet to get and its last error",
	}, func(ctx context.Context, c *client.Client, out *printer, _ []string) error {
		all, err := allPages(ctx, c.Webhooks.ListWebhooks, &charterv1.ListWebhooksRequest{})
		return out.response(all, err, func() {
			out.table("NAME\tFORMAT\tFLEETS\tKINDS\tPENDING\tFAILED\tLAST DELIVERED\tLAST ERROR", rows(all.GetWebhooks(), func(w *charterv1.Webhook) []string {
				lastError := ifSet(w.GetLastError() != "", formatTime(w.GetLastErrorAt())+" "+w.GetLastError()) +
					ifSet(w.GetPausedUntil() != nil, "; it asked for a pause until "+formatTime(w.GetPausedUntil()))
				return []string{
					w.GetName(), enumName(w.GetFormat()), fleetScopeOf(w), webhookKinds(w),
					number(w.GetPending()), number(w.GetFailed()), formatTime(w.GetLastDeliveredAt()), lastError,
				}
			}))
		})
	})
}

func newWebhookTestCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "test NAME",
		Short: "Have the server send a test message, and fail unless it is delivered",
	}, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		tested, err := c.Webhooks.TestWebhook(ctx, &charterv1.TestWebhookRequest{Name: args[0]})
		err = out.response(tested, err, func() {
			if tested.GetDelivered() {
				out.linef("Webhook %s got the test message.", args[0])
				out.notef("Messages %s. `charter serve --public-url` sets the address that people use.",
					either(tested.GetConsoleUrl() == "", "have no link to the console", "link to "+tested.GetConsoleUrl()))
			}
		})
		if err == nil && !tested.GetDelivered() {
			err = fmt.Errorf("webhook %s did not get the test message: %s", args[0], tested.GetError())
		}
		return err
	})
}

func newWebhookDeliveriesCommand() *cobra.Command {
	req := &charterv1.ListWebhookDeliveriesRequest{}
	var limit uint
	cmd := &cobra.Command{
		Use:   "deliveries [NAME]",
		Short: "List the messages to one webhook or to all, newest first",
	}
	cmd.Flags().Var(enumFlag[charterv1.WebhookDeliveryState]{&req.State}, "state", "only those in this `state`: pending, delivered or failed")
	cmd.Flags().UintVar(&limit, "limit", 100, "list at most this many; 0 lists all")
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Name = optionalArg(args)
		found, err := firstItems(ctx, c.Webhooks.ListWebhookDeliveries, req, limit)
		return out.response(found, err, func() {
			out.table("ID\tWEBHOOK\tFLEET\tKIND\tOCCURRED\tSTATE\tATTEMPTS\tNEXT\tLAST ERROR", rows(found.GetDeliveries(), func(d *charterv1.WebhookDelivery) []string {
				return []string{
					d.GetMessageId(), d.GetWebhook(), d.GetFleet(), enumName(d.GetKind()), formatTime(d.GetOccurredAt()),
					enumName(d.GetState()), number(d.GetAttempts()), formatTime(d.GetDueAt()), d.GetLastError(),
				}
			}))
			if found.GetNextPageToken() != "" {
				out.notef("There are more; --limit 0 lists all.")
			}
		})
	})
}

func newWebhookRetryCommand() *cobra.Command {
	return remote(&cobra.Command{
		Use:   "retry NAME",
		Short: "Try a webhook's pending and failed messages again now",
	}, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		retried, err := c.Webhooks.RetryWebhookDeliveries(ctx, &charterv1.RetryWebhookDeliveriesRequest{Name: args[0]})
		return out.response(retried, err, func() { out.linef("Webhook %s has %s due now.", args[0], model.Count(retried.GetPending(), "message")) })
	})
}

func newWebhookRotateSecretCommand() *cobra.Command {
	req := &charterv1.RotateWebhookSecretRequest{}
	cmd := &cobra.Command{
		Use:   "rotate-secret NAME",
		Short: "Replace a webhook's secret, and print the new one, once",
	}
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Name = args[0]
		rotated, err := c.Webhooks.RotateWebhookSecret(ctx, req)
		return out.response(rotated, err, func() {
			out.notef("The new secret is shown only now. For 24 hours, messages are signed with the former one too.")
			out.linef("%s", rotated.GetSecret())
		})
	})
}

func newWebhookDeleteCommand() *cobra.Command {
	req := &charterv1.DeleteWebhookRequest{}
	cmd := &cobra.Command{
		Use:   "delete NAME",
		Short: "Delete a webhook, with the messages that it has yet to get",
	}
	reasonFlag(cmd, &req.Reason)
	return remote(cmd, func(ctx context.Context, c *client.Client, out *printer, args []string) error {
		req.Name = args[0]
		deleted, err := c.Webhooks.DeleteWebhook(ctx, req)
		return out.response(deleted, err, func() {
			out.linef("Webhook %s is deleted.%s", req.GetName(), ifSet(deleted.GetUndelivered() > 0, " It never got "+model.Count(deleted.GetUndelivered(), "message")+"."))
		})
	})
}
