package cli

import "github.com/spf13/cobra"

func reservationsCommand(inv *invocation) *cobra.Command {
	return family("reservations", "Check whether a reservation would be admitted", checkReservationCommand(inv))
}
