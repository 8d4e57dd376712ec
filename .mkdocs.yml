site_name: concept_sklearn
docs_dir: docs
strict: true
exclude_docs: scripts/
theme: {name: mkdocs, navigation_depth: 3}
validation:
  anchors: warn
  omitted_files: warn
nav:
  - Guide:
      - index.md
      - graphs.md
      - models.md
      - review.md
      - ablation.md
      - monitoring.md
      - choosing-data.md
      - extending.md
  - Reference:
      - reference/tables.md
      - reference/metrics.md
      - reference/findings.md
      - reference/command-line.md
      - reference/models.md
      - reference/rows.md
      - reference/methods.md
      - reference/files.md
      - reference/api.md
  - measurements.md
  - changelog.md
  - CONTRIBUTING.md
plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          options:
            docstring_style: numpy
            docstring_options: {warn_missing_types: false, warn_unknown_params: false}
            show_root_heading: true
            show_root_full_path: false
            show_source: false
            show_bases: false
            heading_level: 3
            members_order: source
            merge_init_into_class: true
            separate_signature: true
            filters: ["!^_"]
