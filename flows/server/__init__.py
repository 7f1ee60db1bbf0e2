"""Starting and serving Prefect. This file must not import it, since it reads its settings once."""
