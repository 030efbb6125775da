name: Review
on: pull_request
permissions:
  contents: read
  pull-requests: write
jobs:
  review:
    # A fork's run gets no secrets, and so has no key.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-24.04
    steps:
      - uses: OWNER/modelrunner@v0.1.0
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
