// A report on a TorchScript model: model_file MODEL.pt INPUT FOLDER
#include <incompat/incompat.hpp>
#include <incompat/runtimes/torch.hpp>
#include <iostream>

int main(int count, char** words) try {
  if (count != 4) throw incompat::InvalidInput("usage: model_file MODEL.pt INPUT FOLDER");
  const auto model = incompat::load_torchscript(words[1]);
  const incompat::Report report = incompat::report(*model, incompat::read_input(words[2], *model));
  incompat::write_report(report, words[3]);
  std::cout << incompat::summary_text(report);
} catch (const std::exception& error) {
  std::cerr << error.what() << '\n';
  return 1;
}
