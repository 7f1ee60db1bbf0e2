from somrbf.flows.cli import main

raise SystemExit(main())
