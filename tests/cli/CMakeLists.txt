yoke_add_folder(cli_)
