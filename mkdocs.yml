site_name: topicbraid
site_description: How many topics are in a count table, and what does each one mean?
use_directory_urls: false  # so that site/index.html works without a server

theme:
  name: material
  font: false
  features: [content.code.copy, navigation.sections]

nav:
  - index.md
  - Tutorials:
      - tutorials/microbiome.md
      - tutorials/single-cell.md
  - Using it:
      - input.md
      - objects.md
      - filtering.md
      - command-line.md
      - report.md
      - figures.md
      - output.md
      - Large data: scale.md
      - Other tools: other-tools.md
  - Methods:
      - Fitting: fitting.md
      - batches.md
      - alignment.md
      - choosing-k.md
      - Diagnostics: diagnostics.md
      - markers.md
      - groups.md
  - Reference:
      - performance.md
      - api.md

validation:
  omitted_files: warn
  anchors: warn

markdown_extensions:
  - pymdownx.superfences
  - toc:
      permalink: true

plugins:
  - search
  - mkdocstrings:
      handlers:
        python:
          paths: [src]
          options:
            docstring_style: numpy
            docstring_section_style: list
            filters: ["!^_"]
            heading_level: 3
            inherited_members: true
            merge_init_into_class: true
            separate_signature: true
            show_bases: false
            show_root_full_path: false
            show_root_heading: true
            show_source: false
