# Copy the built site to docs/mlv, then run `mkdocs serve`.
site_name: mlv in MkDocs
theme:
  name: mkdocs
  # It would come from another host.
  highlightjs: false
