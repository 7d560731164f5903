"""Every read that pages, REST and exports share. Reports trust their caller: the doors check `kt_plugin.access`."""
